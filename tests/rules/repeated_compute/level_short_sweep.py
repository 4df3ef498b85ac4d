import torch
from transformers import AutoModel, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("bert-base-uncased")
model = AutoModel.from_pretrained("bert-base-uncased").cuda()


@torch.no_grad()
def embed(text):
    return model(**tokenizer(text, return_tensors="pt").to("cuda")).pooler_output


for number in range(50):
    query = embed("a query")  # expect: note
    print(query @ (embed("a" * number) + embed("b" * number) + embed("c" * number)).T)
for number in range(5000):
    query = embed("a query")  # expect: warning
    print(query @ (embed("a" * number) + embed("b" * number) + embed("c" * number)).T)
