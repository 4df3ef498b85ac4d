import torch


def make():
    return torch.nn.Linear(8, 1).cuda()
