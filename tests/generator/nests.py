"""Loop nests over tensors, each with functions that call it on awkward inputs."""

import re

from .case import Case

HEADER = """import math

import torch

device = "cuda" if torch.cuda.is_available() else "cpu"


def gradients(results, inputs):
    inputs = [value for value in inputs if value.requires_grad]
    tracked = [value for value in results if torch.is_tensor(value) and value.requires_grad]
    if not inputs or not tracked:
        return [torch.zeros_like(value) for value in inputs]
    # Those of `a + b` may share memory, which PyTorch does not promise either way.
    found = torch.autograd.grad([value.sum() for value in tracked], inputs, allow_unused=True)
    return [torch.zeros_like(value) if grad is None else grad.clone() for value, grad in zip(inputs, found)]
"""
RANGES = ["n"] * 8 + ["len(x)"] * 3 + ["1, n", "n - 1", "1, n - 1", "0, n, 2", "n - 1, -1, -1", "c", "c, n"]
INNER_RANGES = ["m"] * 8 + ["1, m", "m - 1", "min(i, m)", "i + 1, m", "i, m"]
UNARY = ["-{}", "{}.abs()", "torch.tanh({})", "({}) ** 2", "torch.sqrt({}.abs() + 1)", "{}.clamp(min=0)", "abs({})"]
ROWS = ["a[{i}].sum()", "(a[{i}] * b[{i}]).sum()", "a[{i}].abs().sum()", "(a[{i}] * w).sum()", "a[{i}].cumsum(0).sum()"]
RAGGED = [
    "a[{i}][b[{i}] > 0].sum()",
    "a[{i}][b[{i}] > -3].max()",
    "x[index == {i}].sum()",
    "(x * 1.0)[x >= x[{i}]].mean()",
    "(x[index <= {i}] * 2 > c).float().mean()",
    "(a * 1.0)[x >= x[{i}]].mean(dim=0).sum()",
    "a[index == {i}].sum(0).abs().sum()",
    "a[a >= x[{i}]].sum()",
    "x[{i}:{i} + 2].sum()",
    "x[{i} - 1:{i} + 2].abs().sum()",
    "a[{i}:{i} + 2, 1:].sum()",
    "a[{i}].median()",
    "a[{i}].max()",
    "a[{i}].mode().values",
    "torch.dist(a[{i}] * 1.0, w * 1.0)",
    "(a - a[{i}]).abs().sum()",
    "max([a[{i}, k] * 2 for k in range(m)])",
]
WINDOWS = ["a[i:i + 2, j:j + 2].sum()", "a[i - 1:i + 2, j - 1:j + 2].max()", "(b[i, j:j + 2] * 2).sum()"]
HEADERS = [
    "i in index.tolist()",
    "i in order[1:]",
    "i in index.abs().clamp(max=n - 1)",
    "i, other in zip(order, order[1:] + order[:1])",
    "i, other in pairs",
    "other, i in enumerate(range(1, n))",
    "i, element in enumerate(x)",
]


# A test, and an operand that raises where the test is false.
PROTECTED = [
    ("scale is not None", "scale"),
    ("scale is not None", "(scale * 2)"),
    ("bias is not None", "bias[i]"),
    ("bias is not None", "bias.sum()"),
    ("use_bias", "bias[i]"),
    ("use_bias", "late"),
    ("c > 1", "late_too"),
    ("c < n", "x[c]"),
    ("c != 0", "(1 / c)"),
    ("c", "(i // c)"),
    ("m > 2", "a[i, 2]"),
]
PROTECTED_BY_COUNTER = [
    ("i > 0", "(i / (n - 1))"),
    ("i > 0", "(2 / (n - 1))"),
    ("i > 1", "x[2]"),
    ("i + 1 < n", "x[i + 1]"),
]


class Nest:
    """Writes one function. Sizes are equal more often than not, since that hides a wrong axis."""

    def __init__(self, rng):
        self.rng = rng
        self.counters = []
        self.temporaries = []
        self.counts = False

    def pick(self, *choices):
        return self.rng.choice(choices)

    def row(self):
        return self.pick(*["i"] * 12, "i - 1", "n - 1 - i", "index[i]", "0", "(i + c) % n")

    def element(self):
        if self.rng.random() < 0.08:
            return self.rng.choice(RAGGED + WINDOWS * 4 * ("j" in self.counters)).format(
                i=self.pick("i", "i", "(i - 1)")
            )
        if "j" in self.counters and self.rng.random() < 0.7:
            return self.pick(f"a[{self.row()}, j]", "b[i][j]", "w[j]", "a[i, j]")
        return self.pick(f"x[{self.row()}]", f"y[{self.row()}]", "x[i]", self.rng.choice(ROWS).format(i=self.row()))

    def value(self, depth=2):
        roll = self.rng.random()
        if depth == 0 or roll < 0.25:
            return self.rng.choice(self.temporaries) if self.temporaries and roll < 0.15 else self.element()
        if roll < 0.4:
            return self.rng.choice(UNARY).format(f"({self.value(depth - 1)})")
        if roll < 0.47:
            return f"({self.value(depth - 1)} if {self.test()} else {self.value(depth - 1)})"
        if roll < 0.49:
            test, value = self.protected()
            return f"({value} if {test} else {self.value(0)})"
        other = self.pick(self.value(depth - 1), self.value(depth - 1), "2", "0.5", "c", self.rng.choice(self.counters))
        return f"({self.value(depth - 1)} {self.pick('+', '-', '*', '*')} {other})"

    def protected(self):
        """A test, and a value that may be computed only where it holds."""
        test, operand = self.rng.choice(PROTECTED + PROTECTED_BY_COUNTER * self.counts)
        other = f"{self.element()} > 0"
        test = self.pick(
            test, test, test, f"{test} and {other}", f"{other} and {test}", f"not (not ({test}) or {other})"
        )
        return test, f"({self.element()} {self.pick('+', '*')} {operand})"

    def under_protection(self, target):
        test, value = self.protected()
        use = self.pick(
            f"{target} = {value}",
            f"{target} += {value}",
            f"total = total + {value}",
            f"plain += {value}.item()",
            f"items.append({value}.item())",
            f"items.append(str({value}.item() > 0))",
        )
        return self.pick(
            [f"if {test}:", "    " + use],
            [f"if {test}:", "    " + use, "else:", f"    {target} = {self.value(0)}"],
            [f"if not ({test}):", "    continue", use],
            [f"if {test} and {value} > 0:", "    " + self.pick("count += 1", f"{target} = 1", "items.append(i)")],
            [f"if {self.test()}:", f"    if {test}:", "        " + use],
            [f"held = {self.value(0)}", f"if {test}:", f"    held = held + {value}", f"{target} = held"],
        )

    def number(self):
        read = f"{self.element()}.item()"
        count = self.pick(read, "len(x[index == i])", "int(x[i] in a[i])")
        return self.pick(read, f"float({self.element()})", f"math.tanh({self.element()})", f"{read} * 2 + i", count)

    def test(self):
        simple = f"{self.element()} {self.pick('>', '<', '>=')} {self.pick('0', '1', self.element())}"
        return self.pick(simple, simple, simple, "i % 2 == 0", f"i > 0 and {simple}", f"not {simple}", "c > 1")

    def statement(self, depth):
        target = self.pick("grid[i, j]", "grid[i][j]", "out[i]") if "j" in self.counters else "out[i]"
        value = self.value()
        roll = self.rng.random()
        if depth and roll < 0.15:
            known = list(self.temporaries)
            lines = [f"if {self.test()}:", *indented(self.statement(depth - 1))]
            self.temporaries = list(known)
            lines += ["else:", *indented(self.statement(depth - 1))] if roll < 0.07 else []
            self.temporaries = known
            return lines
        if depth == 2 and roll < 0.4 and "j" not in self.counters:
            return self.inner_loop()
        if roll > 0.9:
            self.temporaries.append(f"t{len(self.temporaries)}")
            return [f"{self.temporaries[-1]} = {value}", *self.statement(0)]
        if roll > 0.85:
            return self.several_lines(target)
        if roll > 0.78:
            return self.under_protection(target)
        common = [f"{target} = {value}", f"{target} += {value}", f"total = total + {value}"]
        rare = [
            f"{target} = {self.number()}",
            f"{target} = {target} - {value}",
            f"total -= {value}",
            f"plain += {self.number()}",
            "count += 1",
            f"out[index[i]] += {value}",
            f"out[{self.row()}] = {value}",
            f"out[i] = out[i - 1] + {value}",
            f"out[i] = 0.5 * out[{self.row()}] + {value}",
            f"{target} = total * 1",
            f"{target} = count",
            f"items.append({value} * 1)",
            f"items.append({self.number()})",
            f"items.append(({self.number()}, i))",
            f"items.append({{'row': i + 1, 'value': {self.number()}, 'twice': 2 * {self.number()}}})",
            f"{target} = torch.tensor([i, 2], device=device).sum()",
            f"best = max(best, {value} * 1)",
            f"grid[i] = a[{self.row()}] * {value}",
        ]
        return [self.rng.choice(common * 4 + rare)]

    def several_lines(self, target):
        """A row that is changed in place, a loop over constants, or two stores that may meet."""
        change = self.pick(
            "row[i] = 9", "row[index[i]] = 9", "row[row > 1] = 0", "row.clamp_(min=0)", "row += 1", "row[0] = y[i]"
        )
        alias = self.pick("row", "row", "row", "part_of_row")
        use = self.pick(f"{target} = {alias}.sum()", f"items.append({alias}.sum().item())")
        return self.pick(
            [self.pick("row = x * x[i]", "row = x * 2"), *["part_of_row = row[:2]"] * (alias != "row"), change, use],
            ["for d in (-1, 0, 1):", "    if d == 0:", "        continue", f"    {target} += x[(i + d) % n] * d"],
            ["near = max(i + c - 1, 0)", "if near < n:", f"    {target} += x[near] * near"],
            ["out[index[i]] = 1", f"out[{self.row()}] = {self.pick(1, 1, 2)}"],
            ["held = out[i]", f"out[i] = {self.value(1)}", "out[i - 1] += held"],
        )

    def inner_loop(self):
        known = list(self.temporaries)
        self.counters.append("j")
        header = f"for j in range({self.rng.choice(INNER_RANGES)}):"
        if self.rng.random() < 0.3:
            body = [f"part {self.pick('+=', '= part +')} {self.value(1)}"]
            body = [f"if {self.test()}:", *indented(body)] if self.rng.random() < 0.3 else body
            lines = [f"part = {self.pick('0', '0.0')}", header, *indented(body), "out[i] = part"]
        else:
            lines = [header, *indented(self.block())]
        self.counters.pop()
        self.temporaries = known
        return lines

    def block(self):
        skip = [f"if {self.test()}:", "    " + self.pick("continue", "continue", "break")] * (self.rng.random() < 0.08)
        return skip + [line for _ in range(self.pick(1, 1, 1, 2, 2, 3)) for line in self.statement(2)]

    def function(self, name):
        self.counters = ["i"]
        bounds = self.rng.choice(RANGES)
        header = self.pick(
            *[f"i in range({bounds})"] * 12, f"i in reversed(range({bounds}))", *self.rng.sample(HEADERS, 2)
        )
        dtype = self.pick("", "", ", dtype=x.dtype", ", dtype=torch.float64")
        self.counts = header.startswith(("i in range", "i in reversed"))
        block = self.block()
        body = [
            "n, m = a.shape",
            self.pick(f"out = torch.zeros(n, device=device{dtype})", "out = torch.ones_like(x)"),
            self.pick(f"grid = torch.zeros(n, m, device=device{dtype})", "grid = torch.ones_like(a)"),
            self.pick("total = 0", "total = 0.0", "total = torch.zeros((), device=device)"),
            "plain, count, best = 0, 0, -2",
            "items = []",
            *["order = [k * k % n for k in range(n)]"] * ("order" in header),
            *["pairs = [(k // 2, -k) for k in range(n)]"] * ("pairs" in header),
            *["if use_bias:", "    late = y[:1].sum()"] * any(re.search(r"\blate\b", line) for line in block),
            *["if c > 1:", "    late_too = c * 2"] * any("late_too" in line for line in block),
            f"for {header}:",
            *indented(block),
            "return [out, grid, total, plain, count, best, *items]",
        ]
        kind = self.pick("", ": torch.Tensor")
        tensors = ", ".join(name + kind for name in ("x", "y", "a", "b", "w", "index"))
        return [f"def {name}({tensors}, c, scale, bias, use_bias):", *indented(body)]

    def call(self, name, is_visible, needs_columns):
        n, m = self.pick((4, 4), (4, 4), (5, 3), (3, 5), (1, 1), (0, 2), (2, 1 if needs_columns else 0))
        dtype = self.pick("float32", "float32", "float32", "float64", "int64", "int16")
        tracks = f", requires_grad={self.rng.random() < 0.5}" if dtype.startswith("float") else ""

        def tensor(*sizes):
            return f"torch.randint(-3, 4, {sizes}, dtype=torch.{dtype}, device=device{tracks})"

        sizes = {"x": (n,), "y": (n + self.pick(0, 0, 0, 2),), "a": (n, m), "b": (n, m), "w": (m,)}
        callee = name if is_visible else f"globals()['{name}']"
        body = [f"{variable} = {tensor(*size)}" for variable, size in sizes.items()]
        number, scale = min(n, self.pick(-1, 0, 1, 2, 3)), self.pick(None, 2)
        bias = self.pick("None, False", "x.flip(0), True", "x.flip(0), False")
        body += [
            f"index = torch.randint({-n}, {max(n, 1)}, ({n},), device=device)",
            f"results = {callee}(x, y, a, b, w, index, {number}, {scale}, {bias})",
            "return results, gradients(results, [x, y, a, b, w]), x, y, a, b, w",
        ]
        return body


def indented(lines):
    return ["    " + line for line in lines]


CALLS = 3


def nest_case(seed, rng):
    nest = Nest(rng)
    is_visible = rng.random() < 0.7
    function = nest.function("nest")
    # A fix takes for granted that a row whose maximum the loop may take is not empty.
    needs_columns = any(re.search(r"\.(max|mode|median)\(\)|max\(\[", line) for line in function)
    lines = [HEADER, "", *function]
    for number in range(CALLS):
        lines += ["", f"def call_{number}():", *indented(nest.call("nest", is_visible, needs_columns))]
    callers = [f"import harness, nest\nharness.record(nest.call_{number}())" for number in range(CALLS)]
    return Case(seed, "nest", {"nest.py": "\n".join(lines) + "\n"}, callers, needs_gpu=False, tolerance=1e-3)
