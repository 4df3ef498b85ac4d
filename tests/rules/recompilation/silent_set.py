import torch
from torch import nn


class Router(nn.Module):
    def __init__(self):
        super().__init__()
        self.score = nn.Linear(4, 4)
        self.picked = set()

    def forward(self, x):
        scores = self.score(x)
        self.picked.update(scores.argmax(-1).tolist())  # twin: update => extend
        return scores


router = torch.compile(Router().cuda())
for step in range(100):
    router(torch.randn(2, 4, device="cuda"))
