"""Lets the items of a loop take turns, each up to its next call of a model."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import logging
import queue
import random
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import torch

from .calls import MAX_ITEMS, Call, advance, current_task, thread
from .decoding import continuation
from .forward import ForwardCall
from .sources import holds_pipe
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
PREPARED_AT_ONCE = 16  # images that are read and decoded side by side
_METHODS = "generate encode predict encode_image encode_text get_image_features get_text_features"


class _Task:
    """One item. It and the loop's thread hand control back and forth."""

    running = 0

    def __init__(self, item: Any, work: Callable[[], Any]) -> None:
        self.item, self.work = item, work
        self.output: list[Callable[[], Any]] = []  # what it has printed and logged, to be done in its turn
        self.outcome: Future | None = None
        self.calls: list[Call] = []
        self.inbox: queue.SimpleQueue = queue.SimpleQueue()
        self.outbox: queue.SimpleQueue = queue.SimpleQueue()

    def wait_for(self, calls: list[Call]) -> None:
        self.calls = calls
        self.outbox.put(None)
        if self.inbox.get() is STOP:
            raise GeneratorExit


def _serve(inbox: queue.SimpleQueue, overlaps: bool) -> None:
    if overlaps:
        torch.set_num_threads(1)  # items are prepared side by side already
    while (task := inbox.get()) is not STOP:
        thread.task = task
        task.outcome = outcome_of(task.work, BaseException)
        task.outbox.put(None)


class Turns:
    """Starts items until enough of them wait, runs the batch of the oldest, and gives finished items in order."""

    def __init__(self, apply: Callable, items: Iterator, models: list, overlap: bool) -> None:
        self.apply, self.items, self.overlap = apply, items, overlap and not current_task()
        self.patches = [patch for model in models for patch in _patches(model)]
        self.tasks: deque[_Task] = deque()
        self.idle: list[queue.SimpleQueue] = []
        self.is_tight, self.has_more, self.started = _memory_gauge(), True, 0
        self.workers: dict[queue.SimpleQueue, threading.Thread] = {}
        self.replays: dict = {}
        self.failure: Exception | None = None

    def outcomes(self) -> Any:
        try:
            while self.tasks or self.has_more:
                if self.tasks and (outcome := self.tasks[0].outcome):
                    task = self.tasks.popleft()
                    if isinstance(outcome.exception(), Exception):
                        # It may have needed this thread, or a file that an earlier item has written since.
                        task.output, outcome = [], outcome_of(functools.partial(self.apply, task.item))
                    for emit in task.output:
                        emit()
                    yield task.item, outcome
                else:
                    self.fill()
                    self.step()
            if self.failure:
                raise self.failure
        finally:
            if not sys.is_finalizing():
                self.close()

    def close(self) -> None:
        for task in self.tasks:
            if not task.outcome:
                self.resume([task], STOP)
            if not task.outcome:  # it catches everything and tries again, so it is left waiting
                del self.workers[task.inbox]
                _Task.running -= 1
        for inbox in self.workers:
            inbox.put(STOP)
        # A thread that is still freeing tensors when the program ends would abort it.
        for worker in self.workers.values():
            worker.join()

    def has_room(self) -> bool:
        is_full = len(self.tasks) >= MAX_ITEMS or _Task.running >= 4 * MAX_ITEMS
        return not self.tasks or not (is_full or self.is_tight() or holds_pipe(self.items))

    def fill(self) -> None:
        starting: deque[_Task] = deque()
        threads = torch.get_num_threads()
        try:
            while self.has_more and self.has_room() and (task := self.take()):
                starting.append(task)
                if self.overlap and self.started > 1 and len(starting) < PREPARED_AT_ONCE:
                    continue
                chance = _random_state() if self.overlap and self.started == 1 else None
                self.resume([starting.popleft() for _ in range(len(starting))], start=True)
                # Items that draw random numbers must do so in order.
                self.overlap = self.overlap and (chance is None or chance == _random_state())
                if task.outcome and not task.outcome.exception() and task.outcome.result() is STOP:
                    self.has_more = False
        finally:
            self.resume(list(starting), start=True)
            if torch.get_num_threads() != threads or self.overlap:
                torch.set_num_threads(threads)

    def take(self) -> _Task | None:
        try:
            item = next(self.items)
        except Exception as error:  # raised once the earlier items have had their turns
            self.has_more, self.failure = False, None if isinstance(error, StopIteration) else error
            return None
        task = _Task(item, functools.partial(contextvars.copy_context().run, in_mode, current_mode(), self.apply, item))
        if self.idle:
            task.inbox = self.idle.pop()
        else:
            overlaps = self.overlap and self.started > 0
            self.workers[task.inbox] = threading.Thread(target=_serve, args=(task.inbox, overlaps), daemon=True)
            self.workers[task.inbox].start()
        self.tasks.append(task)
        self.started += 1
        _Task.running += 1
        return task

    def step(self) -> None:
        waiting = [task for task in self.tasks if not task.outcome]
        if waiting:
            with patched([(thread, "replays", self.replays)]):
                advance([call for task in waiting[: 1 if self.is_tight() else None] for call in task.calls])
        for task in waiting:
            if any(call.outcome for call in task.calls):
                self.resume([task])

    def resume(self, tasks: list[_Task], message: Any = None, start: bool = False) -> None:
        with patched([*self.patches, *_held_output()]):
            for task in tasks:
                task.inbox.put(task if start else message)
            for task in tasks:
                task.outbox.get()
        for task in tasks:
            if task.outcome:
                self.idle.append(task.inbox)
                _Task.running -= 1


def _random_state() -> tuple:
    arrays = sys.modules.get("numpy")
    return random.getstate(), torch.get_rng_state().tolist(), arrays and str(arrays.random.get_state())


class _HeldStream:
    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        if task := current_task():
            task.output.append(lambda: sys.stdout.write(text))
            return len(text)
        return self.stream.write(text)


def _held_output() -> list[tuple[Any, str, Any]]:
    """Stand-ins that keep what an item prints and logs until its turn."""
    handle = logging.Logger.handle

    def hold(logger: Any, record: Any) -> None:
        if task := current_task():
            with contextlib.suppress(Exception):  # a bad format is the handler's to report
                if record.args:  # they may change before then
                    record.msg, record.args = record.getMessage(), ()
            task.output.append(lambda: logger.handle(record))
        else:
            handle(logger, record)

    return [(sys, "stdout", _HeldStream(sys.stdout)), (logging.Logger, "handle", hold)]


def _patches(model: Any) -> Iterator[tuple[Any, str, Callable]]:
    """Stand-ins for the ways of calling a model, which make the calling item wait."""

    def may_wait() -> bool:
        return bool(current_task()) and not is_on_side_stream()

    def wait(call: Call) -> Any:
        advance([call])
        return call.result()

    def call_model(self: Any, *args: Any, **kwargs: Any) -> Any:
        if self is model and may_wait():
            return wait(continuation(model, args, kwargs) or ForwardCall(model, "__call__", args, kwargs))
        return plain_call(self, *args, **kwargs)

    def stand_in(name: str, method: Callable) -> Callable:
        kinds = {"generate": GenerateCall, **({"encode": TextsCall, "predict": TextsCall} if has_texts else {})}
        kind = kinds.get(name, ForwardCall)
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
