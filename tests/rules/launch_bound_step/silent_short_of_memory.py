import torch
from torch.utils.data import DataLoader
from transformers import AutoModelForSequenceClassification, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("bert-base-uncased")
model = AutoModelForSequenceClassification.from_pretrained("bert-base-uncased").cuda()
model.gradient_checkpointing_enable()  # twin: gradient_checkpointing_enable => train
optimizer = torch.optim.AdamW(model.parameters())


def collate(texts):
    return tokenizer(texts, max_length=64, padding="max_length", return_tensors="pt")


for batch in DataLoader(torch.load("texts.pt"), batch_size=8, collate_fn=collate):
    batch = batch.to("cuda")
    loss = model(**batch).logits.square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
