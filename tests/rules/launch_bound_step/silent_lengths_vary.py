import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForSequenceClassification, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("bert-base-uncased")
model = AutoModelForSequenceClassification.from_pretrained("bert-base-uncased").cuda()
optimizer = torch.optim.AdamW(model.parameters())


def collate(texts):
    return tokenizer(texts, max_length=64, padding=True, return_tensors="pt")  # twin: True => "max_length"


for batch in DataLoader(torch.load("texts.pt"), batch_size=8, collate_fn=collate):
    batch = batch.to("cuda")
    loss = model(**batch).logits.square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
