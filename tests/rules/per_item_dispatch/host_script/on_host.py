import torch
from net import Net

model = Net()
for sample in torch.load("samples.pt"):
    print(model(sample.unsqueeze(0)))
