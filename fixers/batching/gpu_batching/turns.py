"""Lets the items of a loop take turns, each up to its next call of a model."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import io
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import torch

from .calls import MAX_ITEMS, Call, advance, current_task, thread
from .forward import ForwardCall
from .text import GenerateCall, TextsCall
from .values import (
    LIBRARIES,
    current_mode,
    in_mode,
    is_from,
    is_on_side_stream,
    outcome_of,
    patched,
)

SKIP, STOP = object(), object()  # returned by an item's function, they stand for `continue` and `break`
_METHODS = "generate encode predict encode_image encode_text get_image_features get_text_features"


class _Task:
    """One item. It and the loop's thread hand control back and forth."""

    running = 0

    def __init__(self, item: Any, work: Callable[[], Any]) -> None:
        self.item, self.work, self.printed = item, work, io.StringIO()
        self.outcome: Future | None = None
        self.calls: list[Call] = []
        self.inbox: queue.SimpleQueue = queue.SimpleQueue()
        self.outbox: queue.SimpleQueue = queue.SimpleQueue()

    def wait_for(self, calls: list[Call]) -> None:
        self.calls = calls
        self.outbox.put(None)
        if self.inbox.get() is STOP:
            raise GeneratorExit


def _serve(inbox: queue.SimpleQueue) -> None:
    while (task := inbox.get()) is not STOP:
        thread.task = task
        task.outcome = outcome_of(task.work, BaseException)
        task.outbox.put(None)


def in_step(apply: Callable, items: Iterator, models: list) -> Any:
    """Starts items until enough of them wait, runs the batch of the oldest, and gives finished items in order."""
    tasks: deque[_Task] = deque()
    idle: list[queue.SimpleQueue] = []
    patches = [patch for model in models for patch in _patches(model)]
    is_tight, more, failure = _memory_gauge(), True, None

    def resume(task: _Task, message: Any = None) -> None:
        with patched(patches), contextlib.redirect_stdout(task.printed):
            task.inbox.put(message)
            task.outbox.get()
        if task.outcome:
            idle.append(task.inbox)
            _Task.running -= 1

    def start(item: Any) -> None:
        task = _Task(item, functools.partial(contextvars.copy_context().run, in_mode, current_mode(), apply, item))
        if idle:
            task.inbox = idle.pop()
        else:
            threading.Thread(target=_serve, args=(task.inbox,), daemon=True).start()
        tasks.append(task)
        _Task.running += 1
        resume(task, task)

    try:
        while tasks or more:
            if tasks and tasks[0].outcome:
                task = tasks.popleft()
                sys.stdout.write(task.printed.getvalue())
                yield task.item, task.outcome
                continue
            while more and (not tasks or (len(tasks) < MAX_ITEMS and _Task.running < 4 * MAX_ITEMS and not is_tight())):
                try:
                    start(next(items))
                except StopIteration:
                    more = False
                except Exception as error:  # raised once the earlier items have had their turns
                    more, failure = False, error
                else:
                    last = tasks[-1].outcome
                    more = not (last and not last.exception() and last.result() is STOP)
            waiting = [task for task in tasks if not task.outcome]
            if waiting:
                advance([call for task in waiting[: 1 if is_tight() else None] for call in task.calls])
            for task in waiting:
                if any(call.outcome for call in task.calls):
                    resume(task)
        if failure:
            raise failure
    finally:
        for task in tasks:
            while not task.outcome and not sys.is_finalizing():
                resume(task, STOP)
        for inbox in idle:
            inbox.put(STOP)


def _patches(model: Any) -> Iterator[tuple[Any, str, Callable]]:
    """Stand-ins for the ways of calling a model, which make the calling item wait."""

    def may_wait() -> bool:
        return bool(current_task()) and not is_on_side_stream()

    def wait(call: Call) -> Any:
        advance([call])
        return call.result()

    def call_model(self: Any, *args: Any, **kwargs: Any) -> Any:
        if self is model and may_wait():
            return wait(ForwardCall(model, "__call__", args, kwargs))
        return plain_call(self, *args, **kwargs)

    def stand_in(name: str, method: Callable) -> Callable:
        kind = (
            GenerateCall
            if name == "generate"
            else TextsCall
            if name in ("encode", "predict") and has_texts
            else ForwardCall
        )
        return lambda *args, **kwargs: wait(kind(model, name, args, kwargs)) if may_wait() else method(*args, **kwargs)

    plain_call = type(model).__call__
    has_texts = is_from(type(model), ("sentence_transformers.",))
    yield type(model), "__call__", call_model
    for name in _METHODS.split():
        if is_from(getattr(model, name, None), LIBRARIES):
            yield model, name, stand_in(name, getattr(model, name))


def _memory_gauge() -> Callable[[], bool]:
    """Tells whether waiting items have taken a third of the GPU memory that they could have."""
    if not torch.cuda.is_initialized():
        return lambda: False

    def used() -> int:
        return torch.cuda.memory_stats_as_nested_dict()["allocated_bytes"]["all"]["current"]

    def is_tight() -> bool:
        taken = used() - before
        return taken > 2**28 and 3 * taken > torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - before

    before = used()
    return is_tight
