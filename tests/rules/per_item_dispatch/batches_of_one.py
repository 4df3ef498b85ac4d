import torch
from transformers import AutoModel, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("encoder")
model = AutoModel.from_pretrained("encoder").cuda()


@torch.no_grad()
def embed(texts, size=32, layer=0):
    parts = []
    for start in range(0, len(texts), size):
        inputs = tokenizer(texts[start : start + size], padding=True, return_tensors="pt").to("cuda")
        parts.append(model(**inputs).last_hidden_state[:, layer])
    return torch.cat(parts)


corpus = [f"text {n}" for n in range(20000)]
torch.save(embed(corpus, size=1), "corpus.pt")  # expect: error
torch.save(embed(corpus, layer=1), "second.pt")
