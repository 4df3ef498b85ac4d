import os
import random
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F

TRACE = os.environ.get("TRACE", "0") == "1"  # twin: "0" => "1"


@dataclass
class Config:
    stats: bool = True
    clip: float = 0.0  # twin: 0.0 => 0.5


@torch.compiler.disable  # twin: torch.compiler.disable => torch.no_grad()
def show(x):
    print(x.mean().item())


def position(cache):
    return cache.sum().item()


class Net(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config = config
        self.inner = nn.Linear(4, 4)

    def forward(self, x, labels, cache=None):
        x = self.inner(x)
        if x.shape[0] > 2 and x.dtype == torch.float32:  # twin: x.shape[0] => x.sum()
            x = x * 2
        if self.config.stats or TRACE:
            print(x.mean())
        if self.config.clip > 0 and x.norm() > self.config.clip:
            x = x / 2
        if not torch.compiler.is_compiling():  # twin: not torch => torch
            print(x.shape)
        if x.ndim != 2:
            raise ValueError(f"got {x.sum().item()}")
        assert (labels >= 0).all(), "no label is negative"  # twin: (labels >= 0).all() => not (labels < 0).any()
        show(x)
        x = x + (0 if cache is None else position(cache))
        x[x < -3] = 0.0  # twin: ] = => ] +=
        x = x * max(x.std(), 1.0) * random.randint(1, 2) / np.sqrt(4)
        x = x + F.one_hot(labels, 4)  # twin: , 4) => )
        x = x.repeat_interleave(2, dim=0)  # twin: (2, => (labels,
        return torch.where(x > 0, x, 0.0).sum()


@torch.compile(disable=True)  # twin: True => False
def switched_off(x):
    return x.sin() * x.max().item()


original = Net(Config(stats=False)).cuda()  # twin: stats=False =>
net = torch.compile(original)
for x in torch.randn(1000, 4, 4, device="cuda"):
    labels = torch.randint(4, (4,), device="cuda")
    net(x, labels).backward()  # twin: labels) => labels, x)
    original(x, labels, cache=x)
    switched_off(x)
