import torch


def train(model, tokenizer, loader):
    model = torch.compile(model)  # twin: pass
    for texts in loader:
        model(**tokenizer(texts, padding="max_length", return_tensors="pt").to("cuda")).loss.backward()
