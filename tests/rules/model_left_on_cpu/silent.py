import torch
from torch.utils.data import DataLoader
from transformers import AutoModel, AutoTokenizer

device = "cuda" if torch.cuda.is_available() else "cpu"
tokenizer = AutoTokenizer.from_pretrained("bert")
on_purpose = AutoModel.from_pretrained("bert").cpu()  # twin: .cpu() =>
placed = AutoModel.from_pretrained("bert", device_map="cpu")  # twin: , device_map="cpu" =>
handed_over = AutoModel.from_pretrained("bert")
prepare(handed_over)  # twin: pass
once = AutoModel.from_pretrained("bert")
print(once(**tokenizer("Hello", return_tensors="pt")))
for texts in DataLoader(open("texts.txt").readlines(), 32):
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    print(on_purpose(**inputs), placed(**inputs), handed_over(**inputs))
