import torch
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

model = torch.nn.Sequential(torch.nn.Conv2d(3, 64, 3)).cuda()
for images, _ in DataLoader(ImageFolder("a"), 128, num_workers=2):  # expect: warning
    model(images.cuda()).sum().backward()
for images, _ in DataLoader(ImageFolder("a"), 128, num_workers=4):  # expect: note
    model(images.cuda()).sum().backward()
for images, _ in DataLoader(ImageFolder("a"), 128, num_workers=8):
    model(images.cuda()).sum().backward()
