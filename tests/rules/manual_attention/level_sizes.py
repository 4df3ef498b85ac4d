import torch
from torch import nn


class Attention(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.project = nn.Linear(width, 3 * width)

    def forward(self, x):
        q, k, v = self.project(x).unflatten(-1, (3, 8, -1)).permute(2, 0, 3, 1, 4)
        return (torch.softmax(q @ k.mT, dim=-1) @ v).transpose(1, 2).flatten(2)  # expect: warning


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Conv2d(64, 64, 1)

    def forward(self, x):
        rows = self.project(x).mean(-1)
        return x * (torch.softmax(rows @ rows.mT, dim=-1) @ rows)[..., None]  # expect: note


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.Sequential(*[Attention(512) for _ in range(8)])

    def forward(self, x):
        return self.blocks(x)


class Viewer(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(*[nn.Conv2d(64, 64, 3, padding=1) for _ in range(60)])
        self.gate = Gate()

    def forward(self, x):
        return self.gate(self.trunk(x))


reader, viewer = Reader().cuda(), Viewer().cuda()
for step in range(1000):
    reader(torch.randn(16, 512, 512, device="cuda")).sum().backward()
for step in range(1000):
    viewer(torch.randn(32, 64, 224, 224, device="cuda")).sum().backward()
