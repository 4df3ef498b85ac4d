import torch
from torch import nn
from torch.utils.data import DataLoader
from transformers import AutoModel


class Rater(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = AutoModel.from_pretrained("roberta-large")

    def forward(self, ids):
        return self.encoder(ids).pooler_output


def loss_of(rater, ids):
    return rater(ids.cuda()).square().mean()


rater = Rater().cuda()
optimizer = torch.optim.AdamW(rater.parameters())
for epoch in range(10):
    for ids in DataLoader(torch.load("training.pt"), 64):
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = loss_of(rater, ids)
        loss.backward()
        optimizer.step()
    with torch.no_grad():
        for ids in DataLoader(torch.load("validation.pt"), 64):
            print(loss_of(rater, ids))  # expect: warning
