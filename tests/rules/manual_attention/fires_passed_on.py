import torch
from torch import nn


def attend(q, k, v):
    weights = torch.softmax(q @ k.mT, dim=-1)  # expect: note
    return weights @ v, weights


def attend_to_self(x):
    return attend(x, x, x)


class Block(nn.Module):
    def forward(self, x: torch.Tensor):
        mixed, _ = attend_to_self(x)
        return x + mixed
