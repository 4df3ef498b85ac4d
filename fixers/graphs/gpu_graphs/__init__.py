"""Replays a step as a CUDA graph. Needs only PyTorch.

A replay runs no Python. So a step is first watched as it runs, and is replayed only while every Python value that it
can reach is as it was then. In any other case, and with no GPU, the function is simply called.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .steps import _Step
from .values import _now

_steps: dict[tuple, _Step] = {}


def graphed(function: Callable, whole: bool = False) -> Callable:
    """For a function with no backward pass of its own. Its results can be differentiated, once."""
    key = id(function.__globals__), function.__qualname__
    if key not in _steps or _steps[key].code is not function.__code__:
        _steps[key] = _Step(function, whole)
    return functools.partial(_steps[key].call, function)


def graphed_step(function: Callable) -> Callable:
    """For a function that runs a forward and a backward pass. On a GPU, its results have no autograd history."""
    return graphed(function, whole=True)


def host_input(function: Callable) -> Callable:
    """For a function that a step calls to get tensors from the host. It is called before each replay."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        fetch = getattr(_now, "fetch", None)
        return fetch(functools.partial(function, *args, **kwargs)) if fetch else function(*args, **kwargs)

    return call
