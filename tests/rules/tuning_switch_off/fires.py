import torch
import torchvision

net = torchvision.models.resnet18().cuda()
optimizer = torch.optim.AdamW(net.parameters(), lr=1e-3)  # expect: note
for _ in range(1000):  # expect: note
    loss = net(torch.randn(64, 3, 224, 224, device="cuda")).square().mean()  # expect: note
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
