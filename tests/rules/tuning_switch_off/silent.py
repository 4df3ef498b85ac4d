import torch
import torchvision

torch.backends.cuda.matmul.allow_tf32 = False  # twin: pass
net = torchvision.models.resnet18().cuda()
net.compile()  # twin: pass
optimizer = torch.optim.AdamW(net.parameters(), foreach=True)  # twin: , foreach=True =>
for _ in range(1000):
    net(torch.randn(64, 3, 224, 224, device="cuda")).square().mean().backward()
    optimizer.step()
