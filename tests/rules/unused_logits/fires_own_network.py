import torch
from torch import nn


class Writer(nn.Module):
    def __init__(self, words):
        super().__init__()
        self.embed = nn.Embedding(words, 512)
        self.head = nn.Linear(512, words)

    def forward(self, ids):
        return self.head(self.embed(ids))


writer = Writer(50_000).cuda()
with torch.no_grad():
    for ids in torch.utils.data.DataLoader(torch.load("prompts.pt")):
        print(writer(ids.cuda())[:, -1, :])  # expect: note
