"""Records small steps as CUDA graphs, which saves their launches."""

from __future__ import annotations

import functools
import gc
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from .values import check_close, fingerprint, leaves_of, rebuilt, tensors_of


def captured(step: Callable[[], Any], device: Any) -> Callable[[], Any]:
    """Runs a step once, and gives a function that repeats it. Each repeat overwrites the last one's result."""
    step()
    if device.type != "cuda":
        return step
    graph, cached, collects = torch.cuda.CUDAGraph(), torch.is_autocast_cache_enabled(), gc.isenabled()
    torch.set_autocast_cache_enabled(False)  # those weights would be freed before the graph
    gc.disable()  # freeing another graph would spoil the capture
    try:
        with torch.cuda.device(device), torch.cuda.stream(_side_stream(device)):
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                result = step()
            finally:
                graph.capture_end()
    finally:
        torch.set_autocast_cache_enabled(cached)
        if collects:
            gc.enable()
    return lambda: graph.replay() or result


@functools.lru_cache
def _side_stream(device: Any) -> Any:
    stream = torch.cuda.Stream(device)
    with torch.cuda.stream(stream):  # cuBLAS takes a workspace for each stream, which no graph may own
        F.linear(*(torch.ones(shape, device=device) for shape in ((8, 8), (8, 8), (8,))))
    return stream


class Repeats:
    """Calls a network, and replays the call from the fourth time in a row that its inputs have the same form."""

    def __init__(self, model: Any) -> None:
        self.model, self.count, self.has_failed = model, 0, False
        self.form: Any = None
        self.replay: Callable[[], Any] | None = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        def describe(leaf: Any) -> Any:
            return (leaf.shape, leaf.dtype, leaf.device) if torch.is_tensor(leaf) else fingerprint(leaf)

        form, given = rebuilt((args, kwargs), describe), tensors_of((args, kwargs))
        if form != self.form:
            self.form, self.count, self.replay = form, 0, None
        if self.replay:
            for buffer, tensor in zip(tensors_of(self.inputs), given):
                buffer.copy_(tensor)
            return self.replay()
        self.count += 1
        output = self.model(*args, **kwargs)
        is_plain = all(
            torch.is_tensor(leaf) or isinstance(leaf, (int, float, str, type(None)))
            for leaf in leaves_of((args, kwargs))
        )
        if self.count == 4 and is_plain and not self.has_failed and len({tensor.device for tensor in given}) == 1:
            self.inputs: Any = rebuilt((args, kwargs), lambda leaf: leaf.clone() if torch.is_tensor(leaf) else leaf)
            try:
                replay = captured(functools.partial(self.model, *self.inputs[0], **self.inputs[1]), given[0].device)
                check_close(replay(), output, output, self.model)
                self.replay = replay
            except Exception:
                self.has_failed = True
        return output
