import torch
from torch import nn
from torch.utils.data import DataLoader
from transformers import AutoModel


class Rater(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = AutoModel.from_pretrained("roberta-large")
        self.head = nn.Linear(1024, 2)

    def forward(self, ids):
        return self.head(self.encoder(ids).pooler_output)


rater = Rater().cuda().eval()
with torch.no_grad():
    for ids in DataLoader(torch.load("reviews.pt"), 64):
        print(rater(ids.cuda()).argmax(1))  # expect: warning
