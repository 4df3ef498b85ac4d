#!/usr/bin/env python3
"""Draws findings at random from the Python code pinned in ecosystem.tsv, and prints them as a table to be judged.

The `overall` sample is of the warnings and errors in the repositories marked for it, or with `--all` in every one. The
`rule` samples are of each rule's findings there, at any level.
Exits 2 if a repository could not be fetched or checked.
"""

from __future__ import annotations

import argparse
import csv
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import pinned


class Row(NamedTuple):
    rule: str
    level: str
    path: str
    line: int
    message: str
    chain: str


def row_of(found: dict[str, Any], folder: Path) -> Row:
    chain = "; ".join(f"{step['path']}:{step['start']['line']} {step['message']}" for step in found["chain"])
    message = f"{found['message']}. Help: {found['remedy']}"
    return Row(found["code"], found["level"], str(folder / found["path"]), found["start"]["line"], message, chain)


def draw(rows: list[Row], size: int, seed: str) -> list[Row]:
    return random.Random(seed).sample(rows, min(size, len(rows)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--overall", type=int, default=100, help="the size of the overall sample")
    parser.add_argument("--per-rule", type=int, default=20, help="the size of each rule's sample")
    parser.add_argument("--all", action="store_true", help="draw from every repository of the list")
    pinned.add_options(parser)
    options = parser.parse_args()

    rows: list[Row] = []
    for pin in pinned.pins(options):
        if not pin.overall and not options.all:
            continue
        try:
            folder = pinned.fetch(pin, options)
            findings = pinned.findings(options.program, folder)
        except subprocess.CalledProcessError as error:
            print(pinned.describe_failure(pin, error), file=sys.stderr)
            return 2
        rows += [row_of(found, folder) for found in findings if found["path"].endswith(".py")]

    serious = [row for row in rows if row.level != "note"]
    counts = Counter(row.rule for row in rows)
    print(f"{len(serious)} warnings and errors; all findings: {dict(sorted(counts.items()))}", file=sys.stderr)
    drawn = [("overall", row) for row in draw(serious, options.overall, str(options.seed))]
    for rule in sorted(counts):
        own = [row for row in rows if row.rule == rule]
        drawn += [("rule", row) for row in draw(own, options.per_rule, f"{options.seed} {rule}")]

    table = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    table.writerow(("id", "sample", *Row._fields))
    table.writerows((number, sample, *row) for number, (sample, row) in enumerate(drawn, 1))
    return 0


if __name__ == "__main__":
    sys.exit(main())
