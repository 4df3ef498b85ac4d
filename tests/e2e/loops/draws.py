"""Loops that draw random numbers. `--unsafe-fixes` gives other numbers, so each check returns their statistics."""

import random

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"
COUNT = 4000


def moments(values):
    return [values.float().mean().item(), values.float().std().item()]


def noisy(x: torch.Tensor):
    out = torch.empty_like(x)
    for i in range(len(x)):
        out[i] = x[i] + 0.5 * torch.randn_like(x[i]) + torch.rand(3, device=x.device)
    return out


def check_noisy():
    return moments(noisy(torch.ones(COUNT, 3, device=device))[:, 0])


def flipped(rows: torch.Tensor):
    out = []
    for row in rows:
        if torch.rand(1).item() < 0.25:
            row = row.flip(-1)
        out.append(row * random.uniform(1, 2))
    return torch.stack(out)


def check_flipped():
    return moments(flipped(torch.ones(COUNT, 2, device=device) * torch.arange(2.0, device=device))[:, 0])


def one_draw_used_twice(x: torch.Tensor):
    out = torch.zeros_like(x)
    for i in range(len(x)):
        step = random.randint(-1, 1)
        out[i] = x[i] * step * step
    return out


def check_one_draw_used_twice():
    return moments(one_draw_used_twice(torch.ones(COUNT, device=device)))


def sampled(weights: torch.Tensor):
    tokens = []
    for row in weights:
        tokens.append(torch.multinomial(row.softmax(dim=-1), 1).item())
    return tokens


def check_sampled():
    return moments(torch.tensor(sampled(torch.zeros(COUNT, 3, device=device))))
