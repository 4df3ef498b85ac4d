import onnxruntime
import torch
from torch.utils.data import DataLoader
from transformers import AutoModel, AutoTokenizer

device = "cuda" if torch.cuda.is_available() else "cpu"
tokenizer = AutoTokenizer.from_pretrained("bert")
encoder = AutoModel.from_pretrained("bert").eval()  # expect: warning
follower = AutoModel.from_pretrained("bert")  # expect: warning
session = onnxruntime.InferenceSession("ranker.onnx")  # expect: warning
for texts in DataLoader(open("texts.txt").readlines(), 32):
    print(encoder(**tokenizer(texts, padding=True, return_tensors="pt")).pooler_output)
    print(follower(**tokenizer(texts, padding=True, return_tensors="pt").to(follower.device)).pooler_output)
    print(session.run(None, {"texts": texts}))
