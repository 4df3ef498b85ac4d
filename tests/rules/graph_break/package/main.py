import torch
from network import Net
from scaling import report

net = torch.compile(Net().cuda())
for x in torch.randn(1000, 4, 8, device="cuda"):
    report(net(x))
