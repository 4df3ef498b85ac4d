import warnings

import torch
from scipy.optimize import linear_sum_assignment
from torch import nn


def has_converged(residual):
    if residual.norm() < 1e-6:
        return True
    return False


def solve(x: torch.Tensor):
    for _ in range(1000):
        x = x * 0.5
        if has_converged(x):
            break


def solve_with_flag(x: torch.Tensor):
    going = True
    while going:
        x = x * 0.5
        if x.norm() < 1e-6:
            going = False


def as_list(values):
    if isinstance(values, torch.Tensor):
        values = values.cpu().tolist()
    return values[0] > 0 and values[1]


class Detector(nn.Module):
    def __init__(self):
        super().__init__()
        self.refine = nn.Linear(4, 4)

    def forward(self, boxes: torch.Tensor, scores: torch.Tensor, cost: torch.Tensor, real: torch.Tensor, old=False):
        if old:
            warnings.warn(f"scores reach {scores.max()}")
        if 0:
            print(scores.mean().item())
        self.pairs = linear_sum_assignment(cost.cpu())
        self.kept = cost.cpu()  # Offload until the backward pass.
        self.first = as_list(scores)
        self.refined = self.refine(boxes[real > 0]).sum()
        keep = scores > 0.5
        return {"boxes": boxes[keep] * 2, "scores": scores[keep]}


def write_pictures(loader, draw):
    for batch in loader:
        numbers = batch.cuda() + 1
        for i, picture in enumerate(draw(batch)):
            picture.save(f"{numbers[i]}.png")


def act(policy_net, state: torch.Tensor, greedy):
    logits = policy_net(state)
    if greedy:
        return logits.argmax().item()
    return torch.multinomial(logits, 1).item()


def train(policy_net, env, optimizer):
    for _ in range(1000):
        for _ in range(200):
            env.step(act(policy_net, env.state(), False))
        optimizer.step()
