"""Runs several modules of one shape as one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

JOINABLE = {nn.Linear, nn.Sequential, nn.Dropout, nn.Identity, nn.Tanh, nn.Sigmoid, nn.Softplus, nn.Mish}
JOINABLE |= {nn.ReLU, nn.ReLU6, nn.LeakyReLU, nn.ELU, nn.SELU, nn.GELU, nn.SiLU}


def joined(modules: Iterable[nn.Module]) -> Callable[..., Tensor]:
    """A function that gives `torch.stack([module(x) for module in modules])`, with one product for each linear layer.

    The modules keep their own weights. Their `forward` runs once, on tensors with a further first axis, so it must
    count axes from the last. Modules that differ, or have hooks or other kinds of layers, run one after another.
    """
    modules = list(modules)

    def run(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if not modules:
            return x.new_empty(0)
        if all(map(are_alike, zip(*(module.modules() for module in modules)))):
            return Joined(modules, x)(x, *args, **kwargs)
        return torch.stack([module(x, *args, **kwargs) for module in modules])

    return run


def settings_of(layer: nn.Module) -> tuple[Any, ...]:
    return tuple(item for item in vars(layer).items() if isinstance(item[1], (int, float, str)))


def are_alike(layers: Sequence[nn.Module]) -> bool:
    hooks = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
    kind = type(layers[0])
    return (
        len({(type(layer), settings_of(layer), len(layer._modules)) for layer in layers}) == 1
        and (kind in JOINABLE or not kind.__module__.startswith("torch."))
        and (kind is nn.Linear or not layers[0]._parameters)
        and not any(vars(layer).get(name) for layer in layers for name in (*hooks, "forward"))
    )


class Joined:
    """Stands for `self` in the `forward` of all the modules at once."""

    def __init__(self, modules: Sequence[Any], shared_input: Tensor) -> None:
        self._each, self._shared_input = modules, shared_input

    def __getattr__(self, name: str) -> Any:
        first = getattr(self._each[0], name)
        if not isinstance(first, nn.Module):
            return first
        return Joined([getattr(module, name) for module in self._each], self._shared_input)

    def __call__(self, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        kind = type(self._each[0])
        if kind is nn.Linear:
            return self._linear(x)
        if kind is not nn.Sequential:
            return kind.forward(self, x, *args, **kwargs)
        for layers in zip(*self._each):
            x = Joined(layers, self._shared_input)(x)
        return x

    def _linear(self, x: Tensor) -> Tensor:
        weights = torch.stack([layer.weight for layer in self._each])
        biases = None if self._each[0].bias is None else torch.stack([layer.bias for layer in self._each])
        if x is self._shared_input:
            out = nn.functional.linear(x, weights.flatten(0, 1), None if biases is None else biases.flatten())
            return out.unflatten(-1, weights.shape[:2]).movedim(-2, 0)
        rows = x.unsqueeze(1).flatten(1, -2)
        out = rows @ weights.mT if biases is None else torch.baddbmm(biases.unsqueeze(1), rows, weights.mT)
        return out.view(*x.shape[:-1], weights.shape[1])
