import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset, random_split
from torchvision import datasets, transforms


class Windows(Dataset):
    def __init__(self, series):
        self.series = series

    def __getitem__(self, index):
        return self.series[index : index + 8], self.series[index + 8]


def train(loader):
    model = nn.Linear(8, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters())
    for _ in range(50):
        for x, y in loader:
            (model(x.cuda()) - y.cuda()).sum().backward()
            optimizer.step()


fixed = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.5, 0.5)])
settings = {"batch_size": 128, "num_workers": 1}
part, _ = random_split(TensorDataset(torch.randn(9000, 8), torch.randn(9000)), [0.9, 0.1])
train(DataLoader(part, batch_size=256, shuffle=True))  # expect: warning
train(DataLoader(datasets.FashionMNIST("data", transform=fixed), **settings))  # expect: warning
train(DataLoader(Windows(torch.randn(9000)), 256))  # expect: warning
