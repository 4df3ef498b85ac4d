#!/usr/bin/env python3
"""Counts, by rule, the warnings and errors that have a fix, and how many are left once all fixes are made on a copy.

Checks the given folders, or else the repositories pinned in ecosystem.tsv. Also lists the added lines that are longer
than 120 columns and than any old line of their file, and the new names that are numbered copies of another.
Exits 2 if a repository could not be fetched or checked.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import pinned

COLUMNS = ("Findings", "With a fix", "Safe", "Left after")


def serious(program: Path, folder: Path) -> list[dict[str, Any]]:
    return [found for found in pinned.findings(program, folder) if found["level"] != "note"]


def blemishes(old: str, new: str) -> list[str]:
    limit = max([120, *map(len, old.splitlines())])
    names = set(re.findall(r"\w+", new))
    numbered = (re.fullmatch(r"(\w+)_\d+", name) for name in sorted(names - set(re.findall(r"\w+", old))))
    return [f"a line of {len(line)} columns" for line in new.splitlines() if len(line) > limit] + [
        f"the name {match[0]}" for match in numbered if match and match[1] in names
    ]


def measure(program: Path, folder: Path, counts: dict[str, Counter[str]]) -> None:
    before = serious(program, folder)
    fixable = [found for found in before if found["fix"]]
    after = before
    if fixable:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(folder, Path(scratch, "copy"), symlinks=True))
            flags = ("--isolated", "--no-cache", "--exit-zero", "--fix", "--unsafe-fixes", "--min-level=warning")
            pinned.run(program.resolve(), "analyze", *flags, folder=copy)
            after = serious(program, copy)
            for path in sorted({found["path"] for found in fixable if not found["path"].endswith(".ipynb")}):
                for blemish in blemishes(*((each / path).read_text(errors="replace") for each in (folder, copy))):
                    print(f"{folder / path}: {blemish}")
    safe = [found for found in fixable if found["fix"]["safety"] == "safe"]
    for column, findings in zip(COLUMNS, (before, fixable, safe, after)):
        counts[column].update(found["code"] for found in findings)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    pinned.add_options(parser)
    options = parser.parse_args()

    counts: dict[str, Counter[str]] = {column: Counter() for column in COLUMNS}
    try:
        for folder in options.folders or (pinned.fetch(pin, options) for pin in pinned.pins(options)):
            measure(options.program, folder, counts)
    except subprocess.CalledProcessError as error:
        print(f"{error.cmd[0]} failed: {error.stderr.strip()}", file=sys.stderr)
        return 2

    print(f"{'Rule':8}" + "".join(f"{column:>12}" for column in COLUMNS))
    for rule in sorted(counts["Findings"] + counts["Left after"]):
        print(f"{rule:8}" + "".join(f"{counts[column][rule]:12}" for column in COLUMNS))
    print(f"{'All':8}" + "".join(f"{sum(counts[column].values()):12}" for column in COLUMNS))
    return 0


if __name__ == "__main__":
    sys.exit(main())
