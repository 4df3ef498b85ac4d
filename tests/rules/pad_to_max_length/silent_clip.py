from transformers import CLIPTokenizer as Tokenizer  # twin: CLIP => Bert


def train(model, loader):
    tokenizer = Tokenizer.from_pretrained("name")
    for texts in loader:
        model(**tokenizer(texts, padding="max_length", return_tensors="pt").to("cuda")).loss.backward()
