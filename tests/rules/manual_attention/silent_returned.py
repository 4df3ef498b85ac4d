import torch
from torch import nn


def attend(q, k, v):
    weights = torch.softmax(q @ k.mT, dim=-1)
    return weights @ v, weights


class Heads(nn.Module):
    def forward(self, x: torch.Tensor):
        mixed, weights = attend(x, x, x)
        return mixed, weights


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = Heads()

    def forward(self, x):
        mixed, weights = self.heads(x)
        self.last_weights = weights  # twin: pass
        return x + mixed
