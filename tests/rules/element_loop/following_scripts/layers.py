import torch


class Mixer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.eye(64))

    def forward(self, x):
        return x @ self.weight
