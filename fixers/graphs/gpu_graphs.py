"""Replays a step as a CUDA graph. Needs only PyTorch.

A replay runs no Python. So a step is first watched as it runs, and is replayed only while every Python value that it
can reach is as it was then. In any other case, and with no GPU, the function is simply called.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import operator
import random
import sys
import threading
import types
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...), torch.dtype, torch.device)
_CACHED = type(functools.lru_cache(1)(id))
_HOLDERS = (dict, list, tuple, set, functools.partial, staticmethod, classmethod, types.MethodType, _CACHED)
_PURE = {"builtins", "math", "torch", "numpy", "collections", "re", "sys", "_operator", "_functools", "_abc"}
_steps: dict[tuple, _Step] = {}
_now = threading.local()


def graphed(function: Callable, whole: bool = False) -> Callable:
    """For a function with no backward pass of its own. Its results can be differentiated, once."""
    key = id(function.__globals__), function.__qualname__
    if key not in _steps or _steps[key].code is not function.__code__:
        _steps[key] = _Step(function, whole)
    return functools.partial(_steps[key].call, function)


def graphed_step(function: Callable) -> Callable:
    """For a function that runs a forward and a backward pass. On a GPU, its results have no autograd history."""
    return graphed(function, whole=True)


def host_input(function: Callable) -> Callable:
    """For a function that a step calls to get tensors from the host. It is called before each replay."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        fetch = getattr(_now, "fetch", None)
        return fetch(functools.partial(function, *args, **kwargs)) if fetch else function(*args, **kwargs)

    return call


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise RuntimeError(reason)


def _on_gpu(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_cuda and value.layout == torch.strided


def _is_copied(value: Any) -> bool:
    """Whether a graph takes a copy of an argument. One that collects a gradient is a weight, and must stay itself."""
    return _on_gpu(value) and not (value.requires_grad and value.is_leaf)


def _leaves(value: Any) -> list:
    return tree_flatten(value)[0]


def _identity(value: Any) -> Any:
    return (type(value), value) if isinstance(value, _PLAIN) else id(value)


def _form(tensor: torch.Tensor) -> Any:
    return _on_gpu(tensor) and (tensor.shape, tensor.stride(), tensor.dtype, tensor.device, tensor.requires_grad)


def _clone(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().clone().requires_grad_(tensor.requires_grad)


def _package(value: Any) -> str:
    return (getattr(value, "__module__", None) or type(getattr(value, "__self__", value)).__module__).split(".")[0]


def _is_own(scope: dict) -> bool:
    return scope is not globals() and scope.get("__name__", "").split(".")[0] != "torch"


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator:
    before = getattr(owner, name, None)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def _uploading(original: Callable, source: Any, *args: Any, **kwargs: Any) -> Any:
    call = functools.partial(original, source, *args, **kwargs)
    upload = getattr(_now, "upload", None)
    return call() if upload is None or any(map(_on_gpu, _leaves(source))) else upload(call)


@contextlib.contextmanager
def _running(step: _Step, fetch: Callable, upload: Callable) -> Iterator:
    """Sends a step's calls of host inputs to `fetch`, and its other uploads to `upload`."""
    # `nn.Transformer` would ask the GPU whether its mask is causal. Using the mask as it is gives the same result.
    mask_test = torch.nn.modules.transformer, "_detect_is_causal_mask", lambda _, hint=None, size=0: bool(hint)
    changes: list = [mask_test, (_now, "fetch", fetch), (_now, "upload", upload)]
    changes += [(torch, name, functools.partial(_uploading, getattr(torch, name))) for name in ("tensor", "as_tensor")]
    for name in ("to", "cuda"):
        method = functools.partial(_uploading, getattr(torch.Tensor, name))
        changes.append((torch.Tensor, name, lambda *args, method=method, **kwargs: method(*args, **kwargs)))
    with contextlib.ExitStack() as stack:
        for change in changes:
            stack.enter_context(_replaced(*change))
        if step.whole:  # So that its backward pass can be watched too.
            stack.enter_context(torch.autograd.set_multithreading_enabled(False))
        yield


class _Trace:
    """One real step: the code that it runs, and what it does that a replay would not."""

    def __init__(self, step: _Step, function: Callable, args: tuple) -> None:
        self.scopes: dict = {}  # The globals of each piece of code.
        self.faults: list[str] = []
        self.fetches: list = []  # The calls of host inputs,
        self.forms: list = []  # and what they gave.
        self.constants: list = []
        with warnings.catch_warnings(record=True) as caught, _running(step, self.fetch, self.upload):
            warnings.simplefilter("always")
            self.start()
            try:
                self.result = function(*args)
            finally:
                self.stop()
        waits = [each for each in caught if "called a synchronizing" in str(each.message)]
        self.faults += [f"it waits for the GPU at {each.filename}:{each.lineno}" for each in waits]

    def start(self) -> None:
        self.before = torch.get_rng_state().tolist(), torch.cuda.get_sync_debug_mode()
        torch.cuda.set_sync_debug_mode("warn")
        sys.setprofile(self.see)

    def stop(self) -> None:
        sys.setprofile(None)
        torch.cuda.set_sync_debug_mode(self.before[1])
        if torch.get_rng_state().tolist() != self.before[0]:
            self.faults.append("it draws random numbers on the host")

    def see(self, frame: types.FrameType, event: str, callee: Any) -> None:
        if event == "call":
            self.scopes[frame.f_code] = frame.f_globals
        elif event == "c_call" and _is_own(frame.f_globals) and (_package(callee) not in _PURE or callee is print):
            self.faults.append(f"it calls {callee.__name__} at {frame.f_code.co_filename}:{frame.f_lineno}")

    def fetch(self, call: Any) -> Any:
        self.stop()
        self.fetches.append(call)
        if not all(isinstance(value, _PLAIN) for value in _leaves((call.args, call.keywords))):
            self.faults.append(f"{call.func.__name__} is given more than numbers")
        with _replaced(_now, "fetch", None), _replaced(_now, "upload", None):
            result = call()
        self.forms += map(_form, _leaves(result))
        self.start()
        return result

    def upload(self, call: Any) -> Any:
        """What the host computes from a fixed state is a constant."""
        torch.cuda.set_sync_debug_mode(0)
        result = call()
        torch.cuda.set_sync_debug_mode("warn")
        self.constants.append(_clone(result) if _on_gpu(result) else None)
        return result


class _State:
    """Every Python value that some code can reach from some roots, as it is now."""

    def __init__(self, roots: list, scopes: dict) -> None:
        self.roots, self.scopes = roots, scopes
        self.spaces: list = []  # Each namespace goes with one of the keys.
        self.keys: list = []
        self.sized: list = []  # Of these, only the lengths count,
        self.holders: list = []  # and of these, all that they hold.
        self.tensors: list = []
        self.host_data: list = []
        self.names = {name for code in scopes for name in _names_in(code)}
        own = {code: scope for code, scope in scopes.items() if _is_own(scope)}
        self.own_names = {name for code in own for name in _names_in(code)}
        todo = roots + [value for code, scope in own.items() for value in self.watch(scope, code.co_names)]
        seen = {}
        while todo:
            value = todo.pop()
            if not isinstance(value, _PLAIN) and id(value) not in seen:
                seen[id(value)] = value
                todo += self.visit(value)
                _require(len(seen) + len(todo) < 200_000, "it can reach too many Python values")
        met = {id(value.__code__) for value in seen.values() if isinstance(value, types.FunctionType)}
        met |= {id(inner) for code in scopes for inner in code.co_consts} | {id(next(iter(own)))}
        for code in own:
            _require(id(code) in met or set(code.co_freevars) <= {"__class__"}, f"{code.co_name} has unseen variables")
        self.weights = [tensor for tensor in self.tensors if tensor.requires_grad]
        self.values, self.marks = self.read()

    def watch(self, space: Any, names: Any) -> list:
        keys = [key for key in space if key in names]
        self.spaces += [space] * len(keys)
        self.keys += keys
        return [space[key] for key in keys]

    def visit(self, value: Any) -> list:
        """Notes a value, and returns those that it leads to. Attributes count if the code spells their names."""
        kind, own = type(value), self.own_names
        is_stream = isinstance(value, (Iterator, random.Random, torch.Generator))
        _require(not is_stream and not kind.__module__.startswith("numpy.random"), f"it can reach a {kind.__name__}")
        _require(not _is_compiled(value), "it runs compiled code, which cannot be watched")
        if isinstance(value, torch.Tensor):
            _require(value.grad_fn is None and not value._backward_hooks, "it reads a tensor with history or hooks")
            _require(_on_gpu(value) or not value.requires_grad, "it trains a tensor that is sparse or on the host")
            (self.tensors if _on_gpu(value) else self.host_data).append(value)
        elif isinstance(value, types.FunctionType):
            if _is_own(value.__globals__):
                return [value.__closure__, value.__defaults__, value.__kwdefaults__, *self.watch(vars(value), own)]
            return [] if value.__globals__ is globals() else [vars(value).get("__wrapped__")]
        elif isinstance(value, types.ModuleType):
            return self.watch(vars(value), own) if _is_own(vars(value)) and value is not sys else []
        elif isinstance(value, type):
            return [] if _package(value) in _PURE else [*value.__bases__, *self.watch(vars(value), self.names)]
        elif isinstance(value, weakref.ref):
            return [value()]
        elif isinstance(value, torch.optim.Optimizer) and not own & {"param_groups", "state"}:
            self.sized.append(value.param_groups)
            return [kind, *self.watch(vars(value), own), *(group["params"] for group in value.param_groups)]
        elif _bytes_of(value) is not None:
            self.host_data.append(value)
        elif isinstance(value, _HOLDERS) or not hasattr(value, "__dict__") or getattr(kind, "__slots__", None):
            self.holders.append(value)
            return gc.get_referents(value)
        else:
            self.sized.append(vars(value))
            names = self.names if isinstance(value, torch.nn.Module) or _package(kind) == "torch" else own
            return [kind, *self.watch(vars(value), vars(value) if own & {"getattr", "vars", "__dict__"} else names)]
        return []

    def read(self) -> tuple[list, list]:
        values = [*map(operator.getitem, self.spaces, self.keys), *gc.get_referents(*self.holders)]
        marks = [len(values), *map(len, self.sized), *map(torch.Tensor.data_ptr, self.tensors)]
        marks += map(operator.attrgetter("requires_grad", "shape"), self.tensors)
        return values, [*marks, *map(_bytes_of, self.host_data)]

    def holds(self) -> bool:
        try:
            values, marks = self.read()
        except (KeyError, RuntimeError):
            return False
        return marks == self.marks and (
            all(map(operator.is_, values, self.values)) or [*map(_identity, values)] == [*map(_identity, self.values)]
        )


def _names_in(code: types.CodeType) -> list[str]:
    return [code.co_name, *code.co_names, *(text for text in code.co_consts if isinstance(text, str))]


def _is_compiled(value: Any) -> bool:
    marks = vars(value) if isinstance(value, types.FunctionType) else {}
    is_traced = "_torchdynamo_orig_callable" in marks and "_torchdynamo_disable" not in marks
    return is_traced or isinstance(value, torch.jit.ScriptModule)


def _bytes_of(value: Any) -> Any:
    """The contents of an array on the host, or None for any other object. A sparse tensor gives its version."""
    if isinstance(value, torch.Tensor) and value.layout != torch.strided:
        return value._version
    try:
        view = memoryview(value.numpy() if isinstance(value, torch.Tensor) else value)
    except TypeError:
        _require(not isinstance(value, torch.Tensor), "it reads a tensor that cannot be compared")
        return None
    _require(view.nbytes < 2**20, "it can reach a large array on the host")
    return view.shape, view.tobytes()


class _Graph:
    """A step, captured for one form of its inputs. Inputs are copied in, and results are copied out."""

    def __init__(self, step: _Step, function: Callable, args: tuple, fetched: list, entry: Any) -> None:
        self.step, self.weights = step, entry.state.weights
        self.outputs: list = []
        self.backwards: dict = {}  # By the position of a result.
        given, layout = tree_flatten(args)
        own = [_clone(value) if _is_copied(value) else value for value in given]
        copies = [copy for copy, value in zip(own, given) if copy is not value]
        args, fetched = tree_unflatten(own, layout), tree_map_only(torch.Tensor, _clone, fetched)
        inputs, constants = copies + _leaves(fetched), list(entry.trace.constants)
        self.inputs = [value.detach() for value in inputs]

        def upload(call: Any) -> Any:
            constant = constants.pop(0)
            return call() if constant is None else _clone(constant)

        grads = [weight.grad for weight in self.weights]
        self.forget_streams()
        try:
            with _running(step, lambda _: fetched.pop(0), upload):
                self.capture_whole(function, args) if step.whole else self.capture_halves(function, args, inputs)
            _require(all(copy.grad is None for copy in copies), "it differentiates what was computed before it")
        finally:
            self.forget_streams()
            for weight, grad in zip(self.weights, grads):
                weight.grad = grad
        _require(all(_on_gpu(v) or isinstance(v, _PLAIN) for v in self.outputs), "it returns more than tensors")
        self.outputs = [value.detach() if _on_gpu(value) else value for value in self.outputs]

    def forget_streams(self) -> None:
        """Autograd ties a weight to the stream of a pass that is still alive, until the weight changes its type."""
        for weight in self.weights:
            data = weight.data
            weight.data = data.new_empty(0, dtype=torch.half if data.dtype != torch.half else torch.float)
            weight.data = data

    def capture_whole(self, function: Callable, args: tuple) -> None:
        """All graphs of a step leave the gradients in the same buffers, so that they can add to each other's."""
        buffers = self.step.buffers
        self.buffers = [buffers.setdefault((id(w), _form(w)), torch.empty_like(w)) for w in self.weights]
        pairs = [*zip(self.weights, self.buffers)]
        for weight, buffer in pairs:
            weight.grad = None if weight.grad is None else buffer
        with self.step.capture() as self.graph:
            self.outputs, self.layout = tree_flatten(function(*args))
            new = [(buffer, w.grad) for w, buffer in pairs if w.grad is not None and w.grad is not buffer]
            _require(all(_on_gpu(grad) for _, grad in new), "it has sparse gradients")
            if new:
                torch._foreach_copy_(*zip(*new))
        self.grads = [None if weight.grad is None else buffer for weight, buffer in pairs]

    def capture_halves(self, function: Callable, args: tuple, inputs: list) -> None:
        """Each result gets its own backward graph, since the caller may differentiate any of them."""
        with self.step.capture() as self.graph:
            self.outputs, self.layout = tree_flatten(function(*args))
        sources = {at: source for at, source in enumerate(inputs + self.weights) if source.requires_grad}
        for position, output in enumerate(self.outputs):
            if _on_gpu(output) and output.requires_grad:
                _require(len(self.backwards) < 6, "it has too many results to differentiate")
                seed = torch.empty_like(output)
                with self.step.capture() as graph, torch.autocast("cuda", enabled=False):
                    grads = torch.autograd.grad(output, [*sources.values()], seed, retain_graph=True, allow_unused=True)
                grads = {at: grad for at, grad in zip(sources, grads) if grad is not None}
                _require(all(map(_on_gpu, grads.values())), "it has sparse gradients")
                self.backwards[position] = graph, seed, grads
        # A backward pass goes on into the history of every source, and frees it.
        reached = {frozenset(at for at in grads if at < len(inputs)) for _, _, grads in self.backwards.values()}
        _require(len(reached) < 2, "its results have different histories")
        self.sources = sorted({at for _, _, grads in self.backwards.values() for at in grads})

    def results(self) -> list:
        self.graph.replay()
        return [value.clone() if _on_gpu(value) else value for value in self.outputs]

    def replay(self, inputs: list) -> Any:
        for own, given in zip(self.inputs, inputs):
            own.copy_(given.detach() if given.requires_grad else given)
        if self.step.whole:
            grads = [weight.grad for weight in self.weights]
            for grad, buffer in zip(grads, self.buffers):
                if grad is not None and grad is not buffer:
                    buffer.copy_(grad)
            outputs = self.results()
            for weight, before, after in zip(self.weights, grads, self.grads):
                if before is not after:
                    weight.grad = after
        elif self.backwards:
            outputs = list(_Halves.apply(self, *map((inputs + self.weights).__getitem__, self.sources)))
        else:
            outputs = self.results()
        return tree_unflatten(outputs, self.layout)


class _Halves(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, graph: Any, *_: Any) -> tuple:
        ctx.graph, graph.step.last, graph.step.is_pending = graph, weakref.ref(ctx), True
        outputs = graph.results()
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(v for at, v in enumerate(outputs) if _on_gpu(v) and at not in graph.backwards))
        return tuple(outputs)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *given: Any) -> tuple:
        _require(ctx.graph.step.last() is ctx, "a later step has overwritten what this backward pass needs")
        ctx.graph.step.is_pending = False
        totals: dict = {}
        for position, (graph, seed, grads) in ctx.graph.backwards.items():
            if given[position] is not None and grads:
                seed.copy_(given[position])
                graph.replay()
                for at, grad in zip(grads, torch._foreach_mul([*grads.values()], 1)):
                    totals[at] = totals[at] + grad if at in totals else grad
        return (None, *map(totals.get, ctx.graph.sources))


class _Step:
    """The graphs of one function, which share their memory. Each form of its arguments has an entry."""

    def __init__(self, function: Callable, whole: bool) -> None:
        self.code, self.scope, self.whole = function.__code__, function.__globals__, whole
        self.entries: dict = {}
        self.buffers: Any = weakref.WeakValueDictionary()
        self.owners: list = []
        self.stream: Any = None
        self.last: Any = None  # The latest replayed forward pass, which keeps the memory until its backward pass.
        self.credit, self.is_pending = 24.0, False
        self.is_off = not hasattr(torch, "get_autocast_dtype")  # Before PyTorch 2.4.

    def call(self, function: Callable, *args: Any) -> Any:
        if self.is_off or not self.may_replay():
            return function(*args)
        inputs, layout = tree_flatten(args)
        closure = gc.get_referents(*function.__closure__ or ())
        owners = [id(value) for value in closure if isinstance(value, torch.nn.Module)]
        if owners != self.owners:  # Lets go of an earlier model.
            self.owners, self.entries = owners, {}
        autocast = torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda")
        modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), autocast
        key = (*[_form(v) if _is_copied(v) else _identity(v) for v in inputs], *map(_identity, closure), modes)
        entry = self.entries.pop(key, None)
        self.entries[key] = entry or types.SimpleNamespace(state=None, trace=None)
        if len(self.entries) > 16:
            del self.entries[next(iter(self.entries))]
        if entry and entry.state and not (entry.layout == layout and entry.state.holds()):
            entry.state = entry.trace = entry.graphs = None
        # Watching and capturing take time, which replays must pay back.
        self.credit = min(self.credit + 0.02, 24.0)
        if entry and entry.trace:
            return self.replay(entry, function, args, inputs)
        if entry and self.credit >= (1 if entry.state else 4):
            self.credit -= 1
            return self.finish(self.rehearse(entry, function, args, closure))
        return self.finish(function(*args))

    def finish(self, result: Any) -> Any:
        return tree_map_only(torch.Tensor, torch.Tensor.detach, result) if self.whole else result

    def may_replay(self) -> bool:
        return (
            torch.cuda.is_initialized()
            and not (self.is_pending and self.last() is not None)
            and not (torch.distributed.is_available() and torch.distributed.is_initialized())
            and not (getattr(_now, "fetch", None) or sys.getprofile() or torch.cuda.is_current_stream_capturing())
        )

    def rehearse(self, entry: Any, function: Callable, args: tuple, closure: list) -> Any:
        """A step can be captured once it has run from a known state, and has left that as it was."""

        def versions() -> list:
            return [(id(v), _on_gpu(v) and not v.is_inference() and v._version) for v in _leaves(args)]

        before, (inputs, entry.layout) = versions(), tree_flatten(args)
        trace = _Trace(self, function, args)
        result = vars(trace).pop("result")
        with self.or_give_up():
            if not (entry.state and entry.state.holds() and trace.scopes.keys() <= entry.state.scopes.keys()):
                entry.state = _State([*closure, *(value for value in inputs if not _is_copied(value))], trace.scopes)
                return result
            _require(not trace.faults, ", and ".join(trace.faults[:1]))
            _require(versions() == before, "it changes its arguments")
            devices = {tensor.device.index for tensor in [*filter(_on_gpu, inputs), *entry.state.tensors]}
            # A graph keeps its memory, beside what evaluation and steps of other shapes need.
            is_large = 3 * torch.cuda.max_memory_allocated() > torch.cuda.mem_get_info()[1]
            if is_large or devices != {torch.cuda.current_device()}:
                self.is_off, self.entries = True, {}
            entry.trace, entry.graphs = trace, {}
        return result

    def replay(self, entry: Any, function: Callable, args: tuple, inputs: list) -> Any:
        fetched = [fetch() for fetch in entry.trace.fetches]
        more = _leaves(fetched) if fetched else []
        key = (*map(_form, more), *[weight.grad is None for weight in entry.state.weights if self.whole])
        if key not in entry.graphs and len(entry.graphs) < 4 and self.credit >= 0:
            self.credit -= 2
            with self.or_give_up():
                _require(all(map(_on_gpu, more)), "an input stays on the host")
                _require(not entry.trace.constants or entry.trace.forms == [*map(_form, more)], "its inputs vary")
                entry.graphs[key] = _Graph(self, function, args, fetched, entry)
        if key in entry.graphs:
            self.credit += 0.25
            return entry.graphs[key].replay([*filter(_is_copied, inputs), *more])
        with _replaced(_now, "fetch", lambda fetch: fetched.pop(0) if fetched else fetch()):
            return self.finish(function(*args))

    @contextlib.contextmanager
    def or_give_up(self) -> Iterator:
        try:
            yield
        except Exception as error:
            self.is_off, self.entries = True, {}
            reason = str(error).partition("\n")[0]
            warnings.warn(f"{self.code.co_name} runs without a CUDA graph: {reason}", stacklevel=1)

    @contextlib.contextmanager
    def capture(self) -> Iterator:
        if self.stream is None:
            self.stream = torch.cuda.Stream()
            self.anchor = self.empty_graph()  # A pool of memory lives as long as some graph uses it.
        graph = torch.cuda.CUDAGraph()
        with contextlib.ExitStack() as stack:
            stack.callback(gc.enable if gc.isenabled() else gc.disable)
            gc.disable()  # Freeing another graph would end the capture.
            stack.callback(torch.clear_autocast_cache)
            torch.clear_autocast_cache()
            torch.cuda.synchronize()
            stack.enter_context(torch.cuda.stream(self.stream))
            graph.capture_begin(self.anchor.pool(), capture_error_mode="thread_local")
            stack.callback(self.end_capture, graph)
            yield graph

    def end_capture(self, graph: Any) -> None:
        try:
            graph.capture_end()
        except RuntimeError:
            # The allocator and the random generator still take the capture to be under way.
            with contextlib.suppress(AttributeError, RuntimeError):
                torch._C._cuda_endAllocateToPool(torch.cuda.current_device(), self.anchor.pool())
            self.empty_graph()
            raise

    def empty_graph(self) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(self.stream):
            graph.capture_begin(capture_error_mode="thread_local")
            torch.zeros(1, device="cuda")
            graph.capture_end()
        return graph
