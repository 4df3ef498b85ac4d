#!/usr/bin/env python3
"""Runs a training script until it is warm, and prints the time of its next steps. See training.py.

Each backward pass is a step, replayed ones too. MNIST and CIFAR-10 are made up, so that nothing is downloaded.
"""

import argparse
import fcntl
import multiprocessing
import os
import runpy
import signal
import sys
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torchvision.datasets import CIFAR10, MNIST, VisionDataset

WARM_STEPS = 36


def make_up_images(dataset: Any, root: str, train: bool = True, transform: Any = None, **_: Any) -> None:
    """Each class has a brightness of its own, under noise."""
    VisionDataset.__init__(dataset, root, transform=transform)
    is_mnist, source = isinstance(dataset, MNIST), torch.Generator().manual_seed(0)
    labels = torch.randint(10, (50_000 if train else 10_000,), generator=source)
    noise = torch.randint(
        150, (*((28, 28) if is_mnist else (32, 32, 3)), len(labels)), generator=source, dtype=torch.uint8
    )
    images = (noise + 10 * labels.byte()).movedim(-1, 0).contiguous()
    dataset.train = train
    dataset.data, dataset.targets = (images, labels) if is_mnist else (images.numpy(), labels.tolist())


def compile_networks(mode: str) -> None:
    """What a user would add by hand, for each network that is moved: torch.compile, bfloat16 and TF32."""
    move = torch.nn.Module.to

    def to(module: Any, *args: Any, **kwargs: Any) -> Any:
        if "forward" not in vars(module) and list(module.parameters()):
            module.forward = torch.autocast("cuda", torch.bfloat16)(torch.compile(module.forward, mode=mode))
        return move(module, *args, **kwargs)

    torch.set_float32_matmul_precision("high")
    patch.object(torch.nn.Module, "to", to).start()


def time_steps(steps: int, turns: Path) -> Any:
    """A coroutine that is sent each step's loss."""
    for _ in range(WARM_STEPS):
        yield
    torch.cuda.synchronize()
    (turns / f"{os.getpid()}.warm").touch()
    while not (turns / "go").exists():
        time.sleep(0.1)
    with (turns / "go").open() as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        began = time.perf_counter()
        for _ in range(steps):
            loss = yield
        torch.cuda.synchronize()
        print(f"\nSTEP {(time.perf_counter() - began) / steps * 1e3:.3f} ms, last loss {loss.item():.4f}", flush=True)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for worker in multiprocessing.active_children():
        worker.kill()
    os._exit(0)


def report_steps(timer: Any) -> None:
    backward = torch.Tensor.backward

    class Graph(torch.cuda.CUDAGraph):
        latest: Any = None

        def capture_begin(self, *args: Any, **kwargs: Any) -> None:
            self.losses: list[Any] = []
            Graph.latest = self.losses
            super().capture_begin(*args, **kwargs)

        def replay(self) -> None:
            super().replay()
            for loss in self.losses:
                timer.send(loss)

    def counted(loss: Any, *args: Any, **kwargs: Any) -> None:
        backward(loss, *args, **kwargs)
        (Graph.latest.append if torch.cuda.is_current_stream_capturing() else timer.send)(loss.detach())

    next(timer)
    patch.object(torch.cuda, "CUDAGraph", Graph).start()
    patch.object(torch.Tensor, "backward", counted).start()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=Path, required=True, help="timing starts once this folder has a file `go`")
    parser.add_argument("--steps", type=int, default=120)
    parser.add_argument("--compile", metavar="MODE")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    for dataset in (MNIST, CIFAR10):
        patch.object(dataset, "__init__", make_up_images).start()
    if options.compile:
        compile_networks(options.compile)
    report_steps(time_steps(options.steps, options.turns))
    torch.manual_seed(0)
    sys.argv = options.command
    sys.path[:1] = [str(Path(sys.argv[0]).resolve().parent), os.getcwd()]
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
