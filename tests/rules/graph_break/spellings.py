from functools import partial

import torch
import torch.nn as nn
from transformers import Trainer, TrainingArguments

tuned = torch.compile(mode="max-autotune")
strict = partial(torch.compile, fullgraph=True)


def maybe_compile(function):
    return torch.compile(function) if torch.cuda.is_available() else function


@tuned
def by_stored_options(x):
    return x.sin() * x.max().item()  # expect: warning


@strict
def by_partial(x):
    x = x.sin()
    print(x.shape)  # expect: error
    return x.cos()


@maybe_compile
def by_own_decorator(x):
    return x.sin() * x.max().item()  # expect: warning


def by_two_calls(x):
    return x.sin() * x.max().item()  # expect: warning


class Block(nn.Module):
    def forward(self, x):
        return x.sin() * x.max().item()  # expect: warning


class Member(nn.Module):
    def forward(self, x):
        return x.sin() * x.max().item()  # expect: warning


class Trained(nn.Module):
    def forward(self, x):
        return x.sin() * x.max().item()  # expect: warning


class Runner:
    def __init__(self):
        self.step = torch.compile(self.step)

    def step(self, x):
        return x.sin() * float(x.max())  # expect: warning


blocks = nn.ModuleDict({str(i): Block() for i in range(4)}).cuda()
for _, child in blocks.named_children():
    child.compile()
chain = torch.compile(model=nn.Sequential(nn.Linear(8, 8), Member()).cuda())
twice = torch.compile(dynamic=True)(by_two_calls)
runner = Runner()
Trainer(model=Trained(), args=TrainingArguments("out", torch_compile=True)).train()
for x in torch.randn(1000, 8, device="cuda"):
    by_stored_options(x), by_partial(x), by_own_decorator(x), twice(x), chain(x), runner.step(x)
    for block in blocks.values():
        x = block(x)
