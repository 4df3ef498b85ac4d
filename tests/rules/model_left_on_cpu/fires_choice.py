import torch
from transformers import AutoModel

device = "mps" if torch.backends.mps.is_available() else "cpu"  # expect: note
encoder = AutoModel.from_pretrained("bert").to(device)
