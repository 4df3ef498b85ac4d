#!/usr/bin/env python3
"""Times the checker beside ruff and a bare parse, and on inputs that grow tenfold. Prints Markdown tables.

Needs GNU time and `pip install -r bench/requirements.txt`. It downloads timm and transformers, and only reads them.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import ruff
import tree_sitter
import tree_sitter_python

PACKAGES = {"timm": "1.0.32", "transformers": "5.27.1"}


@dataclass(order=True)
class Cost:
    cpu: float
    wall: float = 0
    megabytes: float = 0


def measure(command: Sequence[str | Path], folder: Path) -> Cost:
    start = time.perf_counter()
    # A child of ours would start with this process's own peak memory on its record.
    peak = folder.parent / "peak"
    timed = ["time", "--quiet", "--format=%M", f"--output={peak}", *command]
    child = subprocess.Popen(timed, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        sys.exit(f"{command} exited with {child.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, int(peak.read_text()) / 1024)


def bare_parse(folder: Path) -> Cost:
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
    texts = [path.read_bytes() for path in folder.rglob("*.py")]
    start = time.process_time()
    for text in texts:
        parser.parse(text)
    return Cost(time.process_time() - start)


Work = Callable[[], Cost]


def in_turn(works: Sequence[Work], runs: int) -> list[list[Cost]]:
    """Runs them in turn, so that a machine whose speed drifts treats them alike."""
    return [[work() for work in works] for _ in range(runs)]


def least(rounds: list[list[Cost]]) -> list[Cost]:
    return [
        Cost(min(costs).cpu, min(cost.wall for cost in costs), max(cost.megabytes for cost in costs))
        for costs in zip(*rounds)
    ]


def peer(folder: Path) -> Work:
    return lambda: measure([ruff.find_ruff_bin(), "check", "--no-cache", "--isolated", "--silent"], folder)


def download(name: str, into: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    subprocess.run([*pip, "--dest", str(into), f"{name}=={PACKAGES[name]}"], check=True)
    with zipfile.ZipFile(next(into.glob(f"{name}-*.whl"))) as wheel:
        wheel.extractall(into / name)
    (into / name / "gpu-code-checker.toml").touch()
    return into / name


STEP = "    y = model(x) * {n}\n    total += y.sum().item()\n"
LOOP = "def run{n}(model, loader):\n  total = 0\n  for x in loader:\n    x = x.cuda()\n"


def repeated(template: str, count: int) -> str:
    return "".join(template.format(n=n, next=n + 1) for n in range(count))


def call_chain(depth: int) -> str:
    links = repeated("def f{n}(x):\n    return f{next}(x + 1)\n", depth)
    return f"{links}def f{depth}(x):\n    return x.item()\n{LOOP.format(n=0)}    f0(x)\n"


# Each gives the texts of a project of some size, and the smaller size to try.
GROWTH: dict[str, tuple[Callable[[int], list[str]], int]] = {
    "Files": (lambda size: [repeated(LOOP + STEP, 5)] * size, 200),
    "Functions in a file": (lambda size: [repeated(LOOP + STEP, size)], 1000),
    "Statements in a function": (lambda size: [LOOP.format(n=0) + repeated(STEP, size)], 200),
    "Depth of calls": (lambda size: [call_chain(size)], 1000),
}


class Bench:
    def __init__(self, program: Path, scratch: Path, runs: int) -> None:
        self.program, self.scratch, self.runs = program, scratch, runs

    def checker(self, folder: Path, *arguments: str, edit: Path | None = None) -> Work:
        def work() -> Cost:
            if edit:
                edit.write_text(edit.read_text() + f"edited = {time.time_ns()}\n")
            cache = self.scratch / "cache"
            return measure([self.program, "analyze", "--statistics", "--cache-dir", cache, *arguments], folder)

        return work

    def package(self, name: str, edited: str, runs: int) -> None:
        folder = download(name, self.scratch)
        self.checker(folder)()
        works = {
            "ruff, no cache": peer(folder),
            "bare tree-sitter parse": lambda: bare_parse(folder),
            "`--no-cache --jobs 1`": self.checker(folder, "--no-cache", "-j", "1"),
            "`--no-cache --jobs 2`": self.checker(folder, "--no-cache", "-j", "2"),
            "cached, nothing changed": self.checker(folder),
            "one file, cached, nothing changed": self.checker(folder, edited),
            "one file, cached, just changed": self.checker(folder, edited, edit=folder / edited),
            "cached, one file changed": self.checker(folder, edit=folder / edited),
        }
        rounds = in_turn(list(works.values()), runs)
        costs = least(rounds)
        for what, cost in zip(works, costs):
            row(f"{name}: {what}", cost, costs[0])
        # On a shared host one core has a fast spell more often than two do, so the least times understate this.
        one, two = (list(works).index(f"`--no-cache --jobs {jobs}`") for jobs in (1, 2))
        gain = statistics.median(each[one].wall / each[two].wall for each in rounds)
        print(f"| {name}: two threads' gain, the median of the rounds | | | {gain:.2f}x | |", flush=True)

    def small_file(self) -> None:
        folder = self.project("small", [repeated(LOOP + STEP.replace(".item()", ".detach()"), 33)])
        theirs, ours = least(in_turn([peer(folder), self.checker(folder)], self.runs))
        row("One 200-line file: ruff", theirs, theirs)
        row("One 200-line file", ours, theirs)

    def growth(self) -> None:
        print("\n| Ten times the | From | CPU time | Memory |\n|---|---|---|---|")
        for name, (make, size) in GROWTH.items():
            folders = [self.project("small", make(size)), self.project("large", make(10 * size))]
            works = [self.checker(each, "--no-cache") for each in folders]
            small, large = least(in_turn(works, self.runs))
            print(
                f"| {name} | {size} | {large.cpu / small.cpu:.1f}x | {large.megabytes / small.megabytes:.1f}x |",
                flush=True,
            )

    def project(self, name: str, texts: list[str]) -> Path:
        folder = self.scratch / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for number, text in enumerate(texts):
            (folder / f"m{number}.py").write_text("import torch\n" + text)
        return folder


def row(name: str, cost: Cost, theirs: Cost) -> None:
    process = f"{cost.wall:.3f} | {cost.megabytes:.0f}" if cost.wall else " | "
    print(f"| {name} | {cost.cpu:.3f} | {cost.cpu / theirs.cpu:.2f}x | {process} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="the least time of so many is reported")
    parser.add_argument("--quick", action="store_true", help="leave out transformers")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.program.resolve(), Path(scratch), arguments.runs)
        print("| Work | CPU, s | To ruff's | Wall, s | Memory, MB |\n|---|---|---|---|---|")
        bench.small_file()
        bench.package("timm", "timm/models/resnet.py", arguments.runs)
        if not arguments.quick:
            bench.package("transformers", "transformers/trainer.py", 1)
        bench.growth()


if __name__ == "__main__":
    main()
