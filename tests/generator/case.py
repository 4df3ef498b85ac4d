"""A generated program, and the tools for writing one."""

import re
import textwrap
from dataclasses import dataclass, field

CHOICE = re.compile("«([^«»]*)»")


@dataclass
class Case:
    seed: int
    core: str
    files: dict
    """What the checker is shown: text by file name, each file after those that it imports."""
    callers: list = field(default_factory=lambda: [""])
    """Code that the checker is not shown. Each runs after the files, in a run of its own."""
    surroundings: list = field(default_factory=list)
    needs_gpu: bool = True
    """Whether it runs on the stand-in. TorchScript and PyTorch's fused paths need the plain CPU."""
    tolerance: float = 2e-4
    selected: str = ""
    """The one rule that runs; empty for all."""
    mended: str = ""
    """For a C++ program that lacks a wait, the same program with it."""


@dataclass
class Shape:
    """Slow code for one rule, in either language: a loop, and what comes before and after it."""

    name: str
    before: str
    loop: str
    """The header of the loop, which counts in `i`; empty if there is none."""
    body: str
    after: str = ""


def expand(rng, text):
    """Replaces each `«a|b»` by one of its choices. They may nest."""
    count = 1
    while count:
        text, count = CHOICE.subn(lambda match: rng.choice(match[1].split("|")), text)
    return text


def lines(*parts):
    return "\n".join(part for part in parts if part)


def indent(*parts):
    return textwrap.indent(lines(*parts), "    ")


def names_in(text):
    """The names in some code, without those of attributes."""
    return set(re.findall(r"(?<![.\w])[A-Za-z_]\w*", text))
