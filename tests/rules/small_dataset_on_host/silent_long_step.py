import torch
from torch.utils.data import DataLoader, TensorDataset
from transformers import AutoModel

model = AutoModel.from_pretrained("bert-base-uncased").cuda()  # twin: AutoModel.from_pretrained("bert-base-uncased") => torch.nn.Linear(8, 1)
loader = DataLoader(TensorDataset(torch.load("tokens.pt")), 64)
for _ in range(50):
    for (tokens,) in loader:
        model(tokens.cuda())[0].sum().backward()
