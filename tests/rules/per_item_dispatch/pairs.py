import torch
from torch import nn


class Contrast(nn.Module):
    def __init__(self):
        super().__init__()
        self.distance = nn.MSELoss()

    def forward(self, x):
        views = [torch.fft.rfft(row).abs() for row in x.split(1)]
        return self.all_pairs(views, views) + self.weighted(views, views)

    def all_pairs(self, left, right):
        total = 0.0
        for i in range(len(left)):  # expect: warning
            for j in range(len(right)):
                total += self.distance(left[i], right[j])
        return total

    def weighted(self, left, right):
        total = 0.0
        for i in range(len(left)):
            for j in range(len(right)):
                total += self.distance(left[i] * total, right[j])
        return total
