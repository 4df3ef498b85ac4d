import torch
from torch import nn
from torch.utils.data import DataLoader
from transformers import AutoModel


class Probe(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = AutoModel.from_pretrained("bert")
        self.head = nn.Linear(768, 1)

    def forward(self, ids):
        return self.head(self.encoder(ids).pooler_output)


probe = Probe().cuda()
optimizer = torch.optim.Adam(probe.head.parameters())
for weight in probe.encoder.parameters():  # twin: encoder => head
    weight.requires_grad_(False)
for ids in DataLoader(torch.load("texts.pt"), 16):
    optimizer.zero_grad()
    probe(ids.cuda()).sum().backward()
    optimizer.step()
