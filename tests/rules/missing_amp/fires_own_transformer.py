import torch
from torch import nn


class Writer(nn.Module):
    def __init__(self, sizes):
        super().__init__()
        self.words = nn.Embedding(sizes.words, sizes.width)
        self.mix = nn.Sequential(*[nn.Linear(sizes.width, sizes.width) for _ in range(12)])

    def forward(self, ids):
        x = self.words(ids)
        return (self.mix(x) @ x.mT).softmax(-1) @ x


def fit(sizes, loader):
    writer = Writer(sizes).cuda()
    optimizer = torch.optim.AdamW(writer.parameters())
    for ids in loader:
        writer(ids.cuda()).sum().backward()  # expect: warning
        optimizer.step()
