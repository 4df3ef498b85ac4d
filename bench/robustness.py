#!/usr/bin/env python3
"""Runs `analyze --fix --unsafe-fixes` on a copy of folders of Python, and lists what goes wrong: an internal error, a
dropped fix, a file that no longer compiles, or a second run that changes more. No code is executed."""

from __future__ import annotations

import argparse
import random
import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

WORD = re.compile(rb"\b[A-Za-z_]\w*\b|\b\d+\b")
TROUBLE = re.compile(r".*(?:internal error|was dropped).*")


def compiles(text: bytes) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True


def mutate(text: bytes, chance: random.Random) -> bytes:
    """Changes a few lines or words, in ways that leave the code compiling."""
    for _ in range(len(text) // 200 + 2):
        lines, words = text.splitlines(keepends=True), list(WORD.finditer(text))
        if not words:
            break
        at, word = chance.randrange(len(lines)), chance.choice(words)
        other = chance.choice([chance.choice(words)[0], b"None", b"0", b"()", b"[]", b"*x"])
        changed = chance.choice(
            [
                b"".join([*lines[:at], *lines[at + 1 :]]),
                b"".join([*lines[:at], chance.choice(lines), *lines[at:]]),
                text[: word.start()] + other + text[word.end() :],
                text[: word.start()] + text[word.end() :],
            ]
        )
        text = changed if compiles(changed) else text
    return text


def check(program: Path, texts: dict[Path, bytes], scratch: Path) -> tuple[int, int, list[str]]:
    """How many files were checked and fixed, and what went wrong."""
    for name, text in texts.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_bytes(text)

    def analyze(*flags: str) -> subprocess.CompletedProcess[str]:
        command = [str(program), "analyze", "--isolated", "--no-cache", "--select=ALL", "--unsafe-fixes", *flags]
        return subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace", check=False)

    first = analyze("--fix", "--statistics")
    troubles = TROUBLE.findall(first.stderr)
    if first.returncode < 0:
        troubles.append(f"ended by signal {-first.returncode}: {first.stderr[-300:]}")
    fixed = [name for name, text in texts.items() if (scratch / name).read_bytes() != text]
    broken = (name for name in fixed if compiles(texts[name]) and not compiles((scratch / name).read_bytes()))
    troubles += [f"{name}: no longer compiles" for name in broken]
    again = re.findall(r"^\+\+\+ b/(.*)", analyze("--diff").stdout, re.MULTILINE) if fixed else []
    checked = re.search(r"Checked ([\d,]+) file", first.stderr)
    count = int(checked[1].replace(",", "")) if checked else 0
    return count, len(fixed), troubles + [f"{name}: a second run changes it" for name in again]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--mutants", type=int, default=0, help="check so many altered copies of each file instead")
    parser.add_argument("--keep", type=Path, help="leave the copies in this folder")
    arguments = parser.parse_args()

    failed = False
    for folder in arguments.folders:
        paths = [path for path in sorted(folder.rglob("*.py")) if "site-packages" not in path.relative_to(folder).parts]
        # The program passes over folders of that name.
        top = Path(folder.resolve().name.replace("site-packages", "packages"))
        texts = {top / path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}
        if arguments.mutants:
            chance = random.Random(1)
            texts = {
                str(n) / name: mutate(text, chance) for name, text in texts.items() for n in range(arguments.mutants)
            }
        with tempfile.TemporaryDirectory() as scratch:
            checked, fixed, troubles = check(arguments.program.resolve(), texts, arguments.keep or Path(scratch))
        summary = f"{folder}: {checked} of {len(texts)} files checked, {fixed} fixed, {len(troubles)} troubles"
        print(summary, *troubles, sep="\n  ", flush=True)
        failed = failed or bool(troubles)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
