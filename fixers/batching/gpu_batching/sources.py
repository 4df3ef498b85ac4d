"""Tells which iterables can be read ahead of the loop over them."""

from __future__ import annotations

import csv
import gc
import inspect
import io
import itertools
from collections.abc import Iterator, Sized
from typing import Any

from .values import is_from


def can_read_ahead(items: Any, depth: int = 8) -> bool:
    """Not a queue or a pipe, whose next item may wait for an answer, nor an iterator that reuses its items."""
    if is_from(type(items), ("tqdm.",)):
        inner = [items.iterable]
    elif isinstance(items, Sized) or hasattr(items, "__length_hint__") or is_from(type(items), ("datasets.",)):
        return True
    elif isinstance(items, io.IOBase):
        return not items.closed and items.seekable()
    elif isinstance(items, csv.DictReader):
        inner = [items.reader]
    elif inspect.isgenerator(items):
        inner = _sources_among(inspect.getgeneratorlocals(items).values())
    elif isinstance(items, (enumerate, zip, map, filter)) or is_from(type(items), ("itertools", "_csv")):
        held = (part if isinstance(part, tuple) else (part,) for part in gc.get_referents(items))
        inner = _sources_among(itertools.chain.from_iterable(held))
    else:
        return False
    is_grouped = isinstance(items, itertools.groupby)  # taking a group empties the last one
    return depth > 0 and not is_grouped and all(can_read_ahead(source, depth - 1) for source in inner)


def holds_pipe(items: Any, depth: int = 8) -> bool:
    """Whether a generator has opened a pipe since it started."""
    if isinstance(items, io.IOBase):
        return not items.closed and items.readable() and not items.seekable()
    if is_from(type(items), ("tqdm.",)):
        inner = [items.iterable]
    elif isinstance(items, csv.DictReader):
        inner = [items.reader]
    elif isinstance(items, tuple):
        inner = list(items[:8])  # the iterators of a `zip`
    elif inspect.isframe(items) or (isinstance(items, Iterator) and not hasattr(items, "__length_hint__")):
        inner = gc.get_referents(items)
    else:
        return False
    return depth > 0 and any(holds_pipe(part, depth - 1) for part in inner)


def _sources_among(values: Any) -> list:
    return [value for value in values if isinstance(value, Iterator) or is_from(type(value), ("tqdm.",))]
