"""The table of what Dynamo does not trace holds for the installed PyTorch."""

import importlib
import logging
import subprocess
import warnings

import numpy as np
import pytest
import torch
from dynamo import observe

MODULES = "copy datetime gc io json logging math numpy os random sys time torch uuid warnings"
# They are not installed, and Dynamo traces no compiled extension or I/O of theirs.
OTHER_PACKAGES = {"scipy", "sklearn", "cv2", "networkx", "pandas", "librosa", "matplotlib", "PIL", "wandb"}
RECEIVERS = {"Tensor": "x", "logging.Logger": "log", "Scheduler": "schedule"}
# By the last part of a name, unless the whole is listed. `{}` is the API. Any other is called with `x` alone.
CALLS = {
    "x.sum().item()": "item",
    "labels.tolist()": "tolist",
    "{}(x.sum().abs())": "float int bool sqrt isnan isinf isfinite",
    "math.log(x.sum().abs())": "math.*",
    "list({}(labels.sum()))": "range",
    "{}(x, x)": "torch.equal torch.allclose",
    "{}(x)": "Tensor.equal Tensor.allclose",
    "torch.is_nonzero(x.sum())": "is_nonzero",
    "{}(x[0] > 0)": "any all sorted where",
    "labels.bincount()": "bincount",
    "x.masked_select(x > 0)": "masked_select",
    "x.repeat_interleave(labels, dim=0)": "repeat_interleave",
    "{}(x.numpy())": "numpy.unique numpy.nonzero numpy.argwhere numpy.flatnonzero",
    "numpy.unwrap(x.numpy())": "numpy.*",
    "{}(x, x).solution": "lstsq",
    "{}(x[:, None].log_softmax(2), labels[None, :1], labels[:1] * 4, labels[:1])": "ctc_loss",
    "{}(x, labels)": "pack_padded_sequence",
    "{}(labels)": "one_hot",
    "{}('')": "print warn debug info warning error critical exception write exists dumps",
    "{}(0, '')": "log",
    "{}()": "flush time perf_counter monotonic time_ns perf_counter_ns monotonic_ns process_time now random.random "
    "Generator memory_allocated max_memory_allocated collect uuid4 step",
    "x * {}()": "rand randn numpy.random.random random_sample uniform normal",
    "x * {}(3)": "randint numpy.random.choice",
    "{}(1, 2)": "gauss betavariate",
    "numpy.random.beta(1, 2)": "numpy.random.*",
    "{}([1, 2])": "choice choices shuffle",
    "{}([1, 2], 1)": "sample",
    "layer(x).sum().backward()": "backward",
    "{}(layer(x).sum(), layer.weight)": "grad",
    "RECURRENT['{}'](x)": "LSTM GRU RNN",
    "{}(4, 4)": "Linear Embedding",
    "{}(4, 4, 1)": "Conv1d Conv2d Conv3d",
    "{}(4)": "LayerNorm manual_seed",
    "{}(0)": "sleep",
    "layer(x).retain_grad()": "retain_grad",
    "{}(x, io.BytesIO())": "save",
    "{}(SAVED)": "load",
    "{}(1, io.StringIO())": "dump",
    "{}(os.devnull).close()": "open",
}
CALL_OF = {name: call for call, names in CALLS.items() for name in names.split()}


@pytest.fixture(scope="module")
def table(program):
    printed = subprocess.check_output([program.parents[1] / "tests/list_apis", "tracing"], text=True)
    return [line.split("\t") for line in printed.splitlines()]


@pytest.fixture
def breaks(tmp_path):
    layer = torch.nn.Linear(4, 4)
    torch.save(1, tmp_path / "saved.pt")
    scope = {name: importlib.import_module(name) for name in MODULES.split()} | {
        "layer": layer,
        "log": logging.getLogger("quiet"),
        "schedule": torch.optim.lr_scheduler.StepLR(torch.optim.SGD(layer.parameters(), 0.1), 1),
        "RECURRENT": {f"torch.nn.{name}": getattr(torch.nn, name)(4, 4) for name in ("LSTM", "GRU", "RNN")},
        "SAVED": str(tmp_path / "saved.pt"),
    }

    def count(expression, **switches):
        exec(f"def probe(x, labels):\n    x = x + 1\n    return {expression}, x * 2", scope)
        inputs = torch.randn(4, 4), torch.ones(4, dtype=torch.long)
        return observe(lambda: torch.compile(scope["probe"])(*inputs), **switches).breaks

    return count


def example_of(owner, name):
    api = f"{RECEIVERS.get(owner, owner)}.{name}".lstrip(".")
    return CALL_OF.get(f"{owner}.{name}", CALL_OF.get(name, "{}()" if owner == "Tensor" else "{}(x)")).format(api)


def test_each_row_breaks_the_graph_unless_its_switch_is_set(table, breaks):
    lists = {"reorderable_logging_functions": {print, warnings.warn}}
    lists["ignore_logging_functions"] = {
        getattr(owner, name)
        for owner in (logging, logging.Logger)
        for name in ("debug", "info", "warning", "error", "critical", "exception", "log")
    }
    wrong, checked = [], 0
    for _, owners, names, switch in (row for row in table if row[0] == "untraced"):
        owner = next((one for one in owners.split() or [""] if one not in {"?", *OTHER_PACKAGES}), None)
        for name in names.split() if owner is not None else ():
            example = example_of(owner, name)
            checked += 1
            if not breaks(example):
                wrong.append(f"{example} is traced")
            if switch and breaks(example, **{switch: lists.get(switch, True)}):
                wrong.append(f"{example} is not traced with {switch}")
    assert checked > 90
    assert wrong == []


@pytest.mark.parametrize(
    "expression, is_traced",
    [
        ("x if x.sum() > 0 else -x", False),
        ("x[x > 0]", False),
        ("x[: labels.sum()]", False),
        ("torch.zeros(labels.sum())", False),
        ("x.add(x, alpha=x.sum())", False),
        ("x.clone().add_(x, alpha=x.sum())", True),
        ("torch.where(x > 0, x, 0), max(x.sum(), 1.0), x.cpu().numpy(), x * random.uniform(0, 1)", True),
        ("torch.nn.functional.one_hot(labels, 4), x.repeat_interleave(labels, dim=0, output_size=4)", True),
    ],
)
def test_constructs(expression, is_traced, breaks):
    assert (breaks(expression) == 0) == is_traced


def test_switches_numpy_and_the_limit(table):
    defaults = {row[1]: bool(getattr(torch._dynamo.config, row[1])) for row in table if row[0] == "switch"}
    assert defaults == {row[1]: row[2] == "1" for row in table if row[0] == "switch"}
    listed = {row[0]: row[1].split() for row in table}
    traced = importlib.import_module("torch._numpy")
    assert [name for name in listed["numpy"] if not (hasattr(traced, name) and hasattr(np, name))] == []
    assert listed["limit"] == [str(torch._dynamo.config.recompile_limit)]


def test_operations_that_take_any_float(table):
    def graphs(name):
        call = torch.nn.functional.gumbel_softmax if name == "gumbel_softmax" else getattr(torch.Tensor, name)

        def run():
            compiled = torch.compile(lambda x, number: call(x, number))
            return [compiled(torch.ones(4), number / 10) for number in range(2, 6)]

        return observe(run, "aot_eager").graphs

    listed = next(row[1].split() for row in table if row[0] == "floats")
    assert [name for name in listed if graphs(name) > 2] == []
    assert graphs("clamp_max") > 2
