import torch
from torch import nn


class Rotary(nn.Module):
    def forward(self, x):
        rates = 1 / 10000 ** (torch.arange(0, 64, 2, device=x.device) / 64)
        angles = torch.outer(torch.arange(x.shape[1], device=x.device), rates).cos()  # expect: note
        return x * angles


class Timed(nn.Module):
    def forward(self, x, times):
        return x * torch.outer(times, torch.arange(32, device=x.device)).cos().exp().square()
