import torch
from torch.utils.data import DataLoader, Dataset


class Noise(Dataset):
    def __getitem__(self, index):
        return torch.randint(100, (16,))


def train(model):
    for tokens in DataLoader(Noise()):
        model(tokens.cuda())
