import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(64, 64) for _ in range(12)])
        self.pair = nn.ModuleList([nn.Linear(64, 64) for _ in range(2)])  # twin: range(2) => range(12)
        self.scales = nn.ModuleList([nn.Linear(64, 8 * (n + 1)) for n in range(12)])  # twin: 8 * (n + 1) => 8
        self.experts = nn.ModuleList([nn.Linear(64, 64) for _ in range(8)])

    def forward(self, x, choice):
        for layer in self.layers:
            x = layer(x)
        both = torch.cat([one(x) for one in self.pair], -1)
        scaled = torch.cat([scale(x) for scale in self.scales], -1)
        out = torch.zeros_like(x)
        for number, expert in enumerate(self.experts):
            out[choice == number] = expert(x[choice == number])
        return both.sum() + scaled.sum() + out.sum()


model = Net().cuda()
for batch in torch.randn(9000, 64, device="cuda").split(32):
    model(batch, batch[:, 0].long()).backward()
