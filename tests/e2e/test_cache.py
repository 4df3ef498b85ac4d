"""The cache never changes a finding."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from snippets import CALLEE, CALLER, CUDA, NOTE, SLOW


@pytest.fixture
def entries(clean_environment):
    """Each file in the cache, with a number that changes when it is written again."""
    folder = Path(clean_environment["GPUCHECK_CACHE_DIR"])
    return lambda: {path: path.stat().st_mtime_ns for path in folder.glob("*/*")}


@pytest.fixture
def agreed(run, write, git):
    """The report, after checking that the cache makes no difference to it, whether fresh or not."""
    write("util.py", CALLEE)
    write("train.py", CALLER + NOTE)

    def report(*arguments):
        first, second, plain = (run("analyze", "--format=json", *arguments, *more) for more in ([], [], ["--no-cache"]))
        assert (first.stdout, first.stderr) == (second.stdout, second.stderr) == (plain.stdout, plain.stderr)
        return plain.stdout

    return report


def test_an_unchanged_project_is_not_analysed_again(agreed, entries):
    agreed()
    before = entries()
    agreed("--select", "GPU401")
    assert sorted(path.suffix for path in before) == [".findings", ".summary", ".summary", ".trees", ".trees"]
    assert entries() == before


def test_an_edit_parses_only_the_edited_file(agreed, entries, write):
    agreed()
    before = entries()
    write("util.py", CALLEE + "edited = True\n")
    agreed()
    rewritten = [path.suffix for path, written in entries().items() if written != before[path]]
    assert sorted(rewritten) == [".findings", ".summary", ".trees"]


def test_a_file_that_cannot_be_parsed_is_reported_each_time(agreed, entries, run, write):
    write("broken.ipynb", "{")
    agreed()
    before = entries()
    assert "broken.ipynb" in run("analyze").stderr
    assert entries() == before


def test_stored_trees_give_the_same_fixes(agreed, run, write):
    write("slow.py", SLOW)
    agreed()
    write("util.py", CALLEE + "edited = True\n")
    patch = run("analyze", "--diff", "--unsafe-fixes").stdout
    assert "slow.py" in patch and patch == run("analyze", "--diff", "--unsafe-fixes", "--no-cache").stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("train.py", CALLER.replace("    tidy()", "tidy()") + NOTE),
        ("util.py", "\n" + CALLEE),
        ("util.py", CALLEE.replace("empty_cache", "synchronize")),
        ("more.py", SLOW),
        ("gpu-code-checker.toml", 'target-torch = "2.0"'),
        ("gpu-code-checker.toml", 'exclude = ["train.py"]'),
        ("requirements.txt", "torch>=1.8"),
    ],
    ids=["caller", "callee", "same-size", "new-file", "settings", "exclusion", "requirements"],
)
def test_an_edit_is_seen_even_with_the_old_time(agreed, write, tmp_path, name, text):
    before = agreed()
    agreed("util.py")
    old = (tmp_path / "util.py").stat()
    os.utime(write(name, text.encode()), ns=(old.st_atime_ns, old.st_mtime_ns))
    agreed("util.py")
    assert agreed() != before


def test_an_edit_to_a_header_is_seen(agreed, write, worker):
    write("a.cu", '#include "a.h"\n' + CUDA.replace("cudaMalloc", "ALLOCATE"))
    agreed()
    write("a.h", "#define ALLOCATE cudaMalloc\n")
    before = agreed("a.cu")
    write("a.h", "#define ALLOCATE from_pool\n")
    assert agreed("a.cu") != before


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:80] + bytes(byte ^ 1 for byte in data[80:])],
    ids=["emptied", "cut", "garbled"],
)
def test_a_damaged_cache(agreed, entries, damage):
    before = agreed()
    for path in entries():
        path.write_bytes(damage(path.read_bytes()))
    assert agreed() == before


def test_a_cache_that_cannot_be_written(agreed, write):
    assert agreed("--cache-dir", write("a-file", "") / "below") == agreed()


def test_another_build_starts_afresh(agreed, entries, execute, program, tmp_path_factory):
    agreed()
    before = entries()
    execute(shutil.copy(program, tmp_path_factory.mktemp("other")), "analyze")
    assert all(written != before[path] for path, written in entries().items())


def test_several_runs_at_once(agreed, run, write):
    for number in range(20):
        write(f"m{number}.py", SLOW)
    with ThreadPoolExecutor(4) as pool:
        reports = set(pool.map(lambda _: run("analyze", "--format=json").stdout, range(4)))
    assert reports == {agreed()}


def test_only_our_own_unused_folders_are_removed(agreed, clean_environment):
    cache = Path(clean_environment["GPUCHECK_CACHE_DIR"])
    ours, theirs = cache / ("gpucheck-" + "0" * 32), cache / "photos"
    for folder in (ours, theirs):
        folder.mkdir(parents=True)
        os.utime(folder, (0, 0))
    agreed()
    assert (ours.exists(), theirs.exists()) == (False, True)
