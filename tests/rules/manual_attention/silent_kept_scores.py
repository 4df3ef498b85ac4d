import torch


def attend(q, k, v):
    scores = q @ k.transpose(-1, -2)
    previous = scores
    return torch.softmax(scores, dim=-1) @ v, previous
