import torch
from torch.utils.data import DataLoader, Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("bert")
model = AutoModelForSequenceClassification.from_pretrained("bert").cuda()
optimizer = torch.optim.AdamW(model.parameters())


class Reviews(Dataset):
    def __init__(self, texts):
        self.texts = texts

    def __getitem__(self, at):
        encoded = tokenizer(self.texts[at], padding="max_length", max_length=512, return_tensors="pt")  # expect: warning
        return {key: value[0] for key, value in encoded.items()}


def gather(texts):
    return tokenizer(texts, padding="max_length", max_length=64, return_tensors="pt")  # expect: note


for batch in DataLoader(Reviews(open("reviews.txt").readlines()), 16):
    model(**{key: value.cuda() for key, value in batch.items()}).loss.backward()
    optimizer.step()
for batch in DataLoader(open("titles.txt").readlines(), 16, collate_fn=gather):
    model(**batch.to("cuda")).loss.backward()
    optimizer.step()
print(model(**tokenizer("Good", padding="max_length", return_tensors="pt").to("cuda")))  # expect: note
