import torch
import torch.nn as nn


class Trainer:
    def __init__(self):
        self.model = nn.Linear(8, 8).cuda()
        self.compiled = torch.compile(self.model)  # expect: warning

    def step(self, x):
        return self.model(x)


def speed_up(model):
    model = torch.compile(model)  # expect: warning


def score(x):
    return judge(x)


trainer = Trainer()
head = nn.Linear(8, 8).cuda()
speed_up(head)
blocks = nn.ModuleList(nn.Linear(8, 8) for _ in range(4)).cuda()
for block in blocks:
    block = torch.compile(block)  # expect: warning
judge = torch.compile(nn.Linear(8, 1).cuda())
kept = []
listed = torch.compile(nn.Linear(8, 8).cuda())
kept.append(listed)  # twin: pass
for x in torch.randn(1000, 8, device="cuda"):
    for layer in blocks:
        x = layer(x)
    score(head(trainer.step(x)))
judge = None
