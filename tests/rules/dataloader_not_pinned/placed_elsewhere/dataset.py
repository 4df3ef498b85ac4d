import torch


class Rows(torch.utils.data.Dataset):
    def __init__(self, x):
        self.x = x

    def __getitem__(self, i):
        return self.x[i]


class Noise(torch.utils.data.Dataset):
    def __init__(self, x, device):
        self.x = x.to(device)

    def __getitem__(self, i):
        return torch.randn(3, device=self.x.device)
