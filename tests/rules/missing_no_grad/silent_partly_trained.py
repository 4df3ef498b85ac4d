import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(2048, 2048), nn.ReLU(), nn.Linear(2048, 2048))

    def forward(self, x):
        return self.layers(x)


teacher, student = Net().cuda(), Net().cuda()
optimizer = torch.optim.Adam([*student.parameters(), *teacher.layers.parameters()])  # twin: teacher.layers => student
for x in torch.utils.data.DataLoader(torch.load("rows.pt"), 1024):
    x = x.cuda()
    optimizer.zero_grad()
    (student(x) - teacher(x)).square().mean().backward()
    optimizer.step()
