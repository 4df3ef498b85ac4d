import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision import datasets, transforms


class Noisy(Dataset):
    def __init__(self, rows):
        self.rows = rows

    def __getitem__(self, index):
        return self.rows[index] + torch.randn(8), self.rows[index]  # twin: + torch.randn(8) =>


def train(loader):
    model = nn.Linear(8, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters())
    for _ in range(50):
        for x, y in loader:
            (model(x.cuda()) - y.cuda()).sum().backward()
            optimizer.step()


flipped = transforms.Compose([transforms.RandomHorizontalFlip(), transforms.ToTensor()])  # twin: transforms.RandomHorizontalFlip(), =>
enlarged = transforms.Compose([transforms.Resize(224), transforms.ToTensor()])  # twin: 224 => 32
train(DataLoader(datasets.CIFAR10("data", transform=flipped), 128))
train(DataLoader(datasets.MNIST("data", transform=enlarged), 128))
train(DataLoader(datasets.ImageFolder("data", transform=transforms.ToTensor()), 128))  # twin: ImageFolder => MNIST
train(DataLoader(Noisy(torch.randn(9000, 8)), 256))
train(DataLoader(TensorDataset(torch.randn(900, 8), torch.randn(900)), 256, collate_fn=list))  # twin: , collate_fn=list =>
train(DataLoader(TensorDataset(torch.randn(900000, 4096), torch.randn(900000)), 256))  # twin: 4096 => 8
