import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 1))

    @torch.compile(disable=False)  # twin: False => True
    def forward(self, x):
        return self.layers(x)


model = Net().cuda()
optimizer = torch.optim.Adam(model.parameters())
for step in range(1000):
    loss = model(torch.rand(256, 16, device="cuda")).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
