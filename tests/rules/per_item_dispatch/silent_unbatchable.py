import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn


def own_size(logits: torch.Tensor, wanted):
    return [F.interpolate(logits[i][None], size=wanted[i]) for i in range(len(logits))]  # twin: wanted[i] => wanted


def peaks(scores):
    return (scores > 0.5).nonzero()  # twin: .nonzero() => .flip(0)


def selected_by_a_helper(maps: torch.Tensor):
    return [peaks(one) for one in maps]


def run_lengths(mask):
    flat = mask.cpu().numpy()
    return np.where(flat[1:] != flat[:-1])[0]


def selected_in_numpy(masks: torch.Tensor):
    return [run_lengths(mask > 0) for mask in masks]


def own_count(latents: torch.Tensor, references):
    for latent, extras in zip(latents, references):
        for extra in extras:
            print_later(latent * extra)


def advance(state, value):
    state.copy_(state * 0.5 + value)  # twin: pass
    return state * 2


def overwrites_state(state: torch.Tensor, values: torch.Tensor):
    return torch.stack([advance(state, values[:, i]) for i in range(values.size(1))])


def keeps_state(memory, values: torch.Tensor):
    for i in range(len(values)):
        blended = memory.last + values[i].flip(0)
        memory.last = blended  # twin: memory.parts.append(blended)


def conditions(model, batch: torch.Tensor, step, embeddings: torch.Tensor):
    return [model(batch, step, embeddings[i]) for i in range(len(embeddings))]


def fallback(model, images: torch.Tensor, same_shape):
    if same_shape:
        return model(images)
    return torch.cat([model(image[None]) for image in images])


def benchmark_latency(model, images: torch.Tensor):
    for image in images:
        start = time.perf_counter()
        model(image[None]).cpu()
        print(time.perf_counter() - start)


def play(model, seed):
    return model(torch.randn(4, device="cuda").unsqueeze(0)).argmax().item()


def games(model, count):
    return [play(model, seed=k) for k in range(count)]


def sweep(model, batch_sizes):
    for batch_size in batch_sizes:
        model(torch.randn(batch_size, 8, device="cuda"))


def callback(rows: torch.Tensor, allowed):
    for row in rows:
        print_later(allowed(row))


class Pyramid(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(8, 8)
        self.tables = nn.ModuleList(nn.Embedding(9, 8) for _ in range(40))

    def forward(self, maps: list[torch.Tensor], codes: torch.Tensor):
        projected = [self.project(image) for image in maps]
        looked_up = []
        for i, row in enumerate(codes):
            table = self.tables[i]
            looked_up.append(table(row.clamp(min=0)))
        return projected, torch.stack(looked_up)


def beside_host_data(times: torch.Tensor, width):
    return torch.stack([torch.cartesian_prod(times[i], torch.arange(width)) for i in range(len(times))])


def interleaved(packed: torch.Tensor, out: torch.Tensor, phases):
    for i in range(phases):
        out[:, i::phases] = packed >> i


def looks_back(model, images: torch.Tensor):
    for i in range(1, len(images)):
        model(images[i][None], images[i - 1][None])  # twin: , images[i - 1][None] =>


def jobs(model, paths):
    for path in paths:
        try:
            start = time.time()
            model(torch.from_numpy(np.load(path)).unsqueeze(0).cuda())
            print(time.time() - start)
        except OSError:
            print("skipped", path)


def several_scores(model, prompts, count):
    for prompt in prompts:
        model([prompt] * count)
