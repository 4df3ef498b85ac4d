"""Loops that store through indices. Where a fix assumes that those do not repeat, they do not."""

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"


def damped(scores: torch.Tensor, history: list, factor: float):
    for token in set(history):
        scores[0, token] /= factor
    return scores


def check_damped():
    return [damped(torch.randn(1, 9, device=device), history, 1.5) for history in ([3, 1, 3, 7], [])]


def damped_by_sign(scores: torch.Tensor, ids: torch.Tensor, factor: float):
    for token in set(ids[0].tolist()):
        if scores[0, token] > 0:
            scores[0, token] /= factor
        else:
            scores[0, token] *= factor
    return scores


def check_damped_by_sign():
    return damped_by_sign(torch.randn(1, 9, device=device), torch.randint(9, (1, 20), device=device), 1.5)


def placed(values: torch.Tensor, places: torch.Tensor, size: int):
    out = torch.zeros(size, device=values.device)
    for i in range(len(values)):
        out[places[i]] = values[i]
    return out


def check_placed():
    return [placed(torch.randn(n, device=device), torch.randperm(30, device=device)[:n], 30) for n in (20, 0)]


class Ring:
    def __init__(self, room):
        self.room = room
        self.rows = torch.zeros(room, 3, device=device)
        self.marks = torch.zeros(room, device=device)
        self.head = 0
        self.filled = 0

    def state(self):
        return self.rows, self.marks, self.head, self.filled


def wrapping(ring: Ring, rows: torch.Tensor, marks: torch.Tensor):
    for i in range(len(rows)):
        ring.rows[ring.head] = rows[i]
        ring.marks[ring.head] = marks[i]
        ring.head = (ring.head + 1) % ring.room
        ring.filled = min(ring.filled + 1, ring.room)


def counting(ring: Ring, rows: torch.Tensor, marks: torch.Tensor):
    for i in range(len(rows)):
        slot = ring.head % ring.room
        ring.rows[slot] = rows[i]
        ring.marks[slot] = marks[i]
        ring.head += 1


def check_wrapping():
    ring = Ring(25)
    for count in (12, 0, 20, 25):
        wrapping(ring, torch.randn(count, 3, device=device), torch.randn(count, device=device))
    return ring.state()


def check_counting():
    ring = Ring(25)
    for count in (12, 0, 20, 25):
        counting(ring, torch.randn(count, 3, device=device), torch.randn(count, device=device))
    return ring.state()


def passed(features: torch.Tensor, edges: torch.Tensor):
    summed = torch.zeros_like(features)
    degree = torch.zeros(len(features), device=features.device)
    for tail, tip in edges.t():
        # the message
        summed[tip] += features[tail]
        # the count
        degree[tip] += 1
    return summed, degree


def check_passed():
    return passed(torch.randn(12, 3, device=device), torch.randint(12, (2, 40), device=device))


def damped_in_each_row(scores: torch.Tensor, ids: torch.Tensor, row: int, factor: float):
    for token in ids[row].unique():
        scores[row, token] = scores[row, token] / factor if scores[row, token] > 0 else scores[row, token] * factor
    return scores


def check_damped_in_each_row():
    return damped_in_each_row(torch.randn(2, 90, device=device), torch.randint(90, (2, 200), device=device), 1, 1.5)
