"""Half-written code, in which a variable is computed from itself and has no first value."""

import ast
import itertools
import random
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
SOURCES = [path for pattern in ("rules/**/*.py", "fixes/*.py") for path in sorted(TESTS.glob(pattern))]
MODULES = {"torch", "F", "np"}


def variables(node):
    return [part for part in ast.walk(node) if isinstance(part, ast.Name) and part.id not in MODULES]


def operands(statement):
    """The parts of a statement that a variable can stand for."""
    callees = [node.func for node in ast.walk(statement) if isinstance(node, ast.Call)]
    return [
        node
        for node in ast.walk(statement.value)
        if isinstance(node, (ast.Name, ast.Call, ast.BinOp, ast.Subscript)) and node not in callees and variables(node)
    ]


def tangle(text, chance):
    """Turns `g(f(x))` in some loops into `own = f(own); g(own)`."""
    tree = ast.parse(text)
    names = (f"own{number}" for number in itertools.count())
    for loop in [node for node in ast.walk(tree) if isinstance(node, (ast.For, ast.While))]:
        for statement in [node for node in loop.body if isinstance(node, (ast.Assign, ast.AugAssign, ast.Expr))]:
            if not operands(statement) or chance.random() < 0.3:
                continue
            name, part = next(names), chance.choice(operands(statement))
            chance.choice(variables(part)).id = name
            value = ast.unparse(part)
            at = loop.body.index(statement)
            loop.body[at : at + 1] = ast.parse(f"{name} = {value}\n{ast.unparse(statement).replace(value, name)}").body
    return ast.unparse(tree)


@pytest.mark.parametrize("seed", range(3))
def test_every_rule_and_fix_ends(run, write, seed):
    chance = random.Random(seed)
    for number, path in enumerate(SOURCES):
        write(f"m{number}.py", tangle(path.read_text(), chance))
    done = run("analyze", "--select=ALL", "--unsafe-fixes", "--diff")
    assert done.returncode == 1 and "error" not in done.stderr, done.stderr
