import torch
from algebra import diagonal
from layers import Mixer

mixed = Mixer()(torch.ones(64, 64))
mask = torch.ones(64, 64, device=mixed.device)
for i in range(len(mask)):
    mask[i, i] = 0
print(diagonal(mixed * mask))
