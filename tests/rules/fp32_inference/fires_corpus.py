import torch
from sentence_transformers import SentenceTransformer

encoder = SentenceTransformer("name", device="cuda")  # expect: warning
passages = open("corpus.txt").readlines()
torch.save(encoder.encode(passages, batch_size=64), "index.pt")
