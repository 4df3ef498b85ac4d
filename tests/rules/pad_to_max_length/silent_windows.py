def train(model, tokenizer, loader):
    for texts in loader:
        windows = tokenizer(texts, padding="max_length", stride=64, return_tensors="pt")  # twin: stride=64, =>
        model(**windows.to("cuda")).loss.backward()
