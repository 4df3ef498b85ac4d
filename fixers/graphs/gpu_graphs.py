"""Replays a step as a CUDA graph. Needs only PyTorch.

A replay runs no Python. So a step is first watched as it runs, and is replayed only while every Python value that it
can reach is as it was then. In any other case, and with no GPU, the function is simply called.
"""

import collections.abc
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

import torch
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...), torch.dtype, torch.device)
_HOLDERS = (dict, list, tuple, set, functools.partial, types.MethodType)
_PURE = {"builtins", "math", "torch", "numpy", "collections", "re", "sys", "_operator", "_functools", "_abc"}
_steps = {}
_now = threading.local()


def graphed(function, whole=False):
    """For a function with no backward pass of its own. Its results can be differentiated, once."""
    key = id(function.__globals__), function.__qualname__
    if key not in _steps or _steps[key].code is not function.__code__:
        _steps[key] = _Step(function, whole)
    return functools.partial(_steps[key].call, function)


def graphed_step(function):
    """For a function that runs a forward and a backward pass. On a GPU, its results have no autograd history."""
    return graphed(function, whole=True)


def host_input(function):
    """For a function that a step calls to get tensors from the host. It is called before each replay."""

    @functools.wraps(function)
    def call(*args, **kwargs):
        fetch = getattr(_now, "fetch", None)
        return fetch(functools.partial(function, *args, **kwargs)) if fetch else function(*args, **kwargs)

    return call


def _require(condition, reason):
    if not condition:
        raise RuntimeError(reason)


def _on_gpu(value):
    return isinstance(value, torch.Tensor) and value.is_cuda and value.layout == torch.strided


def _leaves(value):
    return tree_flatten(value)[0]


def _identity(value):
    return (type(value), value) if isinstance(value, _PLAIN) else id(value)


def _form(value):
    if _on_gpu(value):
        return value.shape, value.stride(), value.dtype, value.device, value.requires_grad
    return _identity(value)


def _package(value):
    return (getattr(value, "__module__", None) or type(getattr(value, "__self__", value)).__module__).split(".")[0]


def _is_own(scope):
    return scope is not globals() and scope.get("__name__", "").split(".")[0] != "torch"


@contextlib.contextmanager
def _replaced(owner, name, value):
    before = getattr(owner, name, None)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


@contextlib.contextmanager
def _running(step, fetch):
    # `nn.Transformer` would ask the GPU whether its mask is causal. Using the mask as it is gives the same result.
    mask_test = torch.nn.modules.transformer, "_detect_is_causal_mask", lambda _, hint=None, size=0: bool(hint)
    one_thread = torch.autograd.set_multithreading_enabled(False) if step.whole else contextlib.nullcontext()
    with _replaced(_now, "fetch", fetch), _replaced(*mask_test), one_thread:
        yield


class _Trace:
    """One real step: the code that it runs, and what it does that a replay would not."""

    def __init__(self, step, function, args):
        self.scopes, self.faults, self.fetches = {}, [], []
        with warnings.catch_warnings(record=True) as caught, _running(step, self.fetch):
            warnings.simplefilter("always")
            self.start()
            try:
                self.result = function(*args)
            finally:
                self.stop()
        waits = [each for each in caught if "called a synchronizing" in str(each.message)]
        self.faults += [f"it waits for the GPU at {each.filename}:{each.lineno}" for each in waits]

    def start(self):
        self.before = torch.get_rng_state().tolist(), torch.cuda.get_sync_debug_mode()
        torch.cuda.set_sync_debug_mode("warn")
        sys.setprofile(self.see)

    def stop(self):
        sys.setprofile(None)
        torch.cuda.set_sync_debug_mode(self.before[1])
        if torch.get_rng_state().tolist() != self.before[0]:
            self.faults.append("it draws random numbers on the host")

    def see(self, frame, event, callee):
        if event == "call":
            self.scopes[frame.f_code] = frame.f_globals
        elif event == "c_call" and _is_own(frame.f_globals) and (_package(callee) not in _PURE or callee is print):
            self.faults.append(f"it calls {callee.__name__} at {frame.f_code.co_filename}:{frame.f_lineno}")

    def fetch(self, call):
        self.stop()
        self.fetches.append(call)
        if not all(isinstance(value, _PLAIN) for value in _leaves((call.args, call.keywords))):
            self.faults.append(f"{call.func.__name__} is given more than numbers")
        with _replaced(_now, "fetch", None):
            result = call()
        self.start()
        return result


class _State:
    """Every Python value that some code can reach from some roots, as it is now."""

    def __init__(self, roots, scopes):
        self.roots, self.scopes = roots, scopes
        self.spaces, self.keys, self.sized, self.holders, self.tensors, self.host_data = [], [], [], [], [], []
        own, every, todo, seen = set(), set(), list(roots), {}
        for code, scope in scopes.items():
            names = {*code.co_names, *(text for text in code.co_consts if isinstance(text, str))}
            every |= names
            if _is_own(scope):
                own |= names
                todo += self.watch(scope, code.co_names)
        while todo:
            value = todo.pop()
            if not isinstance(value, _PLAIN) and id(value) not in seen:
                seen[id(value)] = value
                todo += self.visit(value, own, every)
                _require(len(seen) + len(todo) < 200_000, "it can reach too many Python values")
        self.weights = [tensor for tensor in self.tensors if tensor.requires_grad]
        self.values, self.marks = self.read()

    def watch(self, space, names):
        keys = [key for key in space if key in names]
        self.spaces += [space] * len(keys)
        self.keys += keys
        return [space[key] for key in keys]

    def visit(self, value, own, every):
        """Notes a value, and returns those that it leads to. Attributes count if the code spells their names."""
        kind = type(value)
        is_stream = isinstance(value, (collections.abc.Iterator, random.Random, torch.Generator))
        _require(not is_stream and not kind.__module__.startswith("numpy.random"), f"it can reach a {kind.__name__}")
        if isinstance(value, torch.Tensor):
            _require(value.grad_fn is None and not value._backward_hooks, "it reads a tensor with history or hooks")
            _require(_on_gpu(value) or not value.requires_grad, "it trains a tensor that is not on the GPU")
            (self.tensors if _on_gpu(value) else self.host_data).append(value)
        elif hasattr(kind, "__array_interface__"):
            _require(value.nbytes < 65536, "it can reach a large NumPy array")
            self.host_data.append(value)
        elif isinstance(value, types.FunctionType):
            if _is_own(value.__globals__):
                return [value.__closure__, value.__defaults__, value.__kwdefaults__, *self.watch(vars(value), own)]
        elif isinstance(value, types.ModuleType):
            return self.watch(vars(value), own) if _is_own(vars(value)) and value is not sys else []
        elif isinstance(value, type):
            return [] if _package(value) in _PURE else [*value.__bases__, *self.watch(vars(value), own)]
        elif isinstance(value, torch.optim.Optimizer) and not own & {"param_groups", "state"}:
            self.sized.append(value.param_groups)
            return [kind, *self.watch(vars(value), own), *(group["params"] for group in value.param_groups)]
        elif isinstance(value, _HOLDERS) or not kind.__dictoffset__:
            self.holders.append(value)
            return gc.get_referents(value)
        else:
            self.sized.append(vars(value))
            names = every if isinstance(value, torch.nn.Module) or _package(kind) == "torch" else own
            return [kind, *self.watch(vars(value), vars(value) if own & {"getattr", "vars", "__dict__"} else names)]
        return []

    def read(self):
        values = [*map(operator.getitem, self.spaces, self.keys), *gc.get_referents(*self.holders)]
        marks = [*map(len, self.sized), *map(torch.Tensor.data_ptr, self.tensors)]
        marks += map(operator.attrgetter("requires_grad", "shape"), self.tensors)
        for data in self.host_data:
            if isinstance(data, torch.Tensor):
                marks.append(data.tolist() if data.is_cpu and data.numel() < 64 else data._version)
            else:
                marks.append(data.tobytes())
        return values, [*marks, len(values)]

    def holds(self):
        try:
            values, marks = self.read()
        except KeyError:
            return False
        return marks == self.marks and (
            all(map(operator.is_, values, self.values)) or [*map(_identity, values)] == [*map(_identity, self.values)]
        )


class _Graph:
    """A step, captured for one form of its inputs. Inputs are copied in, and results are copied out."""

    def __init__(self, step, function, given, weights):
        self.step, self.weights, self.backwards = step, weights, {}
        inputs, layout = tree_flatten(given)
        inputs = [v.detach().clone().requires_grad_(v.requires_grad) if _on_gpu(v) else v for v in inputs]
        self.inputs = [value.detach() for value in inputs if _on_gpu(value)]
        args, fetched = tree_unflatten(inputs, layout)
        grads = [weight.grad for weight in weights]
        self.forget_streams()
        try:
            with _running(step, lambda _: fetched.pop(0)):
                if step.whole:
                    self.capture_whole(function, args)
                else:
                    self.capture_halves(function, args, [*filter(_on_gpu, inputs)])
        finally:
            self.forget_streams()
            for weight, grad in zip(weights, grads):
                weight.grad = grad
        _require(all(_on_gpu(v) or isinstance(v, _PLAIN) for v in self.outputs), "it returns more than tensors")
        self.outputs = [value.detach() if _on_gpu(value) else value for value in self.outputs]

    def forget_streams(self):
        """Autograd ties a weight to the stream of a pass that is still alive, until the weight changes its type."""
        for weight in self.weights:
            data = weight.data
            weight.data = data.new_empty(0, dtype=torch.half if data.dtype != torch.half else torch.float)
            weight.data = data

    def capture_whole(self, function, args):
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
        _require(all(v.grad is None for v in _leaves(args) if _on_gpu(v)), "an argument needs a gradient")
        self.grads = [None if weight.grad is None else buffer for weight, buffer in pairs]

    def capture_halves(self, function, args, inputs):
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

    def results(self):
        self.graph.replay()
        return [value.clone() if _on_gpu(value) else value for value in self.outputs]

    def replay(self, inputs):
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
    def forward(ctx, graph, *_):
        ctx.graph, graph.step.last, graph.step.is_pending = graph, weakref.ref(ctx), True
        outputs = graph.results()
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(v for at, v in enumerate(outputs) if _on_gpu(v) and at not in graph.backwards))
        return tuple(outputs)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, *given):
        _require(ctx.graph.step.last() is ctx, "a later step has overwritten what this backward pass needs")
        ctx.graph.step.is_pending = False
        totals = {}
        for position, (graph, seed, grads) in ctx.graph.backwards.items():
            if given[position] is not None and grads:
                seed.copy_(given[position])
                graph.replay()
                for at, grad in zip(grads, torch._foreach_mul([*grads.values()], 1)):
                    totals[at] = totals[at] + grad if at in totals else grad
        return (None, *map(totals.get, ctx.graph.sources))


class _Step:
    """The graphs of one function, which share their memory. Each form of its arguments has an entry."""

    def __init__(self, function, whole):
        self.code, self.scope, self.whole = function.__code__, function.__globals__, whole
        self.entries, self.buffers, self.owners = {}, weakref.WeakValueDictionary(), None
        self.credit, self.stream, self.is_pending, self.last = 24.0, None, False, None
        self.is_off = not hasattr(torch, "get_autocast_dtype")  # Before PyTorch 2.4.

    def call(self, function, *args):
        if self.is_off or not self.may_replay():
            return function(*args)
        inputs, layout = tree_flatten(args)
        closure = gc.get_referents(*function.__closure__ or ())
        owners = [id(value) for value in closure if isinstance(value, torch.nn.Module)]
        if owners != self.owners:  # Lets go of an earlier model.
            self.owners, self.entries = owners, {}
        autocast = torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda")
        modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), autocast
        key = (*map(_form, inputs), *map(_identity, closure), modes)
        entry = self.entries.pop(key, None)
        self.entries[key] = entry or types.SimpleNamespace(state=None, fetches=None)
        if len(self.entries) > 16:
            del self.entries[next(iter(self.entries))]
        if entry and entry.state and not (entry.layout == layout and entry.state.holds()):
            entry.state = entry.fetches = entry.graphs = None
        # Watching and capturing take time, which replays must pay back.
        self.credit = min(self.credit + 0.02, 24.0)
        if entry and entry.fetches is not None:
            return self.replay(entry, function, args, inputs)
        if entry and self.credit >= (1 if entry.state else 4):
            self.credit -= 1
            return self.finish(self.rehearse(entry, function, args, closure))
        return self.finish(function(*args))

    def finish(self, result):
        return tree_map_only(torch.Tensor, torch.Tensor.detach, result) if self.whole else result

    def may_replay(self):
        return (
            torch.cuda.is_initialized()
            and not (self.is_pending and self.last() is not None)
            and not (torch.distributed.is_available() and torch.distributed.is_initialized())
            and not (getattr(_now, "fetch", None) or sys.getprofile() or torch.cuda.is_current_stream_capturing())
        )

    def rehearse(self, entry, function, args, closure):
        """A step can be captured once it has run from a known state, and has left that as it was."""

        def versions():
            return [(id(v), _on_gpu(v) and not v.is_inference() and v._version) for v in _leaves(args)]

        before, (inputs, entry.layout) = versions(), tree_flatten(args)
        trace = _Trace(self, function, args)
        with self.or_give_up():
            if not (entry.state and entry.state.holds() and trace.scopes.keys() <= entry.state.scopes.keys()):
                entry.state = _State([*closure, *(value for value in inputs if not _on_gpu(value))], trace.scopes)
                return trace.result
            _require(not trace.faults, trace.faults and trace.faults[0])
            _require(versions() == before, "it changes its arguments")
            devices = {tensor.device.index for tensor in [*filter(_on_gpu, inputs), *entry.state.tensors]}
            # A graph keeps its memory, beside what evaluation and steps of other shapes need.
            is_large = 3 * torch.cuda.max_memory_allocated() > torch.cuda.mem_get_info()[1]
            if is_large or devices != {torch.cuda.current_device()}:
                self.is_off, self.entries = True, {}
            entry.fetches, entry.graphs = trace.fetches, {}
        return trace.result

    def replay(self, entry, function, args, inputs):
        fetched = [fetch() for fetch in entry.fetches]
        more = _leaves(fetched) if fetched else []
        key = (*map(_form, more), *[weight.grad is None for weight in entry.state.weights if self.whole])
        if key not in entry.graphs and len(entry.graphs) < 4 and self.credit >= 0:
            self.credit -= 2
            with self.or_give_up():
                _require(all(map(_on_gpu, more)), "an input stays on the host")
                entry.graphs[key] = _Graph(self, function, (args, fetched), entry.state.weights)
        if key in entry.graphs:
            self.credit += 0.25
            return entry.graphs[key].replay([*filter(_on_gpu, inputs), *more])
        with _replaced(_now, "fetch", lambda fetch: fetched.pop(0) if fetched else fetch()):
            return self.finish(function(*args))

    @contextlib.contextmanager
    def or_give_up(self):
        try:
            yield
        except Exception as error:
            self.is_off, self.entries = True, {}
            reason = str(error).partition("\n")[0]
            warnings.warn(f"{self.code.co_name} runs without a CUDA graph: {reason}", stacklevel=1)

    @contextlib.contextmanager
    def capture(self):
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

    def end_capture(self, graph):
        try:
            graph.capture_end()
        except RuntimeError:
            # The allocator and the random generator still take the capture to be under way.
            with contextlib.suppress(AttributeError, RuntimeError):
                torch._C._cuda_endAllocateToPool(torch.cuda.current_device(), self.anchor.pool())
            self.empty_graph()
            raise

    def empty_graph(self):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(self.stream):
            graph.capture_begin(capture_error_mode="thread_local")
            torch.zeros(1, device="cuda")
            graph.capture_end()
        return graph
