import torch
from scale import scale

gains = torch.ones(64, device="cuda")
for length in range(1, 500):
    scale(torch.randn(length, 64, device="cuda"), gains)
