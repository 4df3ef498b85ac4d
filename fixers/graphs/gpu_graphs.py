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


def _is_copied(value):
    """Whether a graph takes a copy of an argument. One that collects a gradient is a weight, and must stay itself."""
    return _on_gpu(value) and not (value.requires_grad and value.is_leaf)


def _leaves(value):
    return tree_flatten(value)[0]


def _identity(value):
    return (type(value), value) if isinstance(value, _PLAIN) else id(value)


def _form(tensor):
    return _on_gpu(tensor) and (tensor.shape, tensor.stride(), tensor.dtype, tensor.device, tensor.requires_grad)


def _clone(tensor):
    return tensor.detach().clone().requires_grad_(tensor.requires_grad)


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


def _uploading(original, source, *args, **kwargs):
    call = functools.partial(original, source, *args, **kwargs)
    upload = getattr(_now, "upload", None)
    return call() if upload is None or any(map(_on_gpu, _leaves(source))) else upload(call)


@contextlib.contextmanager
def _running(step, fetch, upload):
    """Sends a step's calls of host inputs to `fetch`, and its other ways of making tensors from host data to `upload`."""
    # `nn.Transformer` would ask the GPU whether its mask is causal. Using the mask as it is gives the same result.
    mask_test = torch.nn.modules.transformer, "_detect_is_causal_mask", lambda _, hint=None, size=0: bool(hint)
    changes = [mask_test, (_now, "fetch", fetch), (_now, "upload", upload)]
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

    def __init__(self, step, function, args):
        self.scopes, self.faults, self.fetches, self.forms, self.constants = {}, [], [], [], []
        with warnings.catch_warnings(record=True) as caught, _running(step, self.fetch, self.upload):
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
        with _replaced(_now, "fetch", None), _replaced(_now, "upload", None):
            result = call()
        self.forms += map(_form, _leaves(result))
        self.start()
        return result

    def upload(self, call):
        """What the host computes from a fixed state is a constant."""
        torch.cuda.set_sync_debug_mode(0)
        result = call()
        torch.cuda.set_sync_debug_mode("warn")
        self.constants.append(_clone(result) if _on_gpu(result) else None)
        return result


class _State:
    """Every Python value that some code can reach from some roots, as it is now."""

    def __init__(self, roots, scopes):
        self.roots, self.scopes = roots, scopes
        self.spaces, self.keys, self.sized, self.holders, self.tensors, self.host_data = [], [], [], [], [], []
        self.sparse = []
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
            _require(_on_gpu(value) or not value.requires_grad, "it trains a tensor that is sparse or on the host")
            if value.is_cuda and not _on_gpu(value):
                self.sparse.append(value)
                return []
        if _on_gpu(value):
            self.tensors.append(value)
        elif isinstance(value, torch.Tensor) or hasattr(kind, "__array_interface__"):
            _require(value.nbytes < 2**20, "it can reach a large array on the host")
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
        marks = [*map(len, self.sized), *map(torch.Tensor.data_ptr, self.tensors), *(t._version for t in self.sparse)]
        marks += map(operator.attrgetter("requires_grad", "shape"), self.tensors)
        marks += [(data.numpy() if isinstance(data, torch.Tensor) else data).tobytes() for data in self.host_data]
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

    def __init__(self, step, function, args, fetched, entry):
        self.step, self.weights, self.backwards = step, entry.state.weights, {}
        given, layout = tree_flatten(args)
        own = [_clone(value) if _is_copied(value) else value for value in given]
        copies = [copy for copy, value in zip(own, given) if copy is not value]
        args, fetched = tree_unflatten(own, layout), tree_map_only(torch.Tensor, _clone, fetched)
        inputs, constants = copies + _leaves(fetched), list(entry.trace.constants)
        self.inputs = [value.detach() for value in inputs]

        def upload(call):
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
        result = vars(trace).pop("result")
        with self.or_give_up():
            if not (entry.state and entry.state.holds() and trace.scopes.keys() <= entry.state.scopes.keys()):
                entry.state = _State([*closure, *(value for value in inputs if not _is_copied(value))], trace.scopes)
                return result
            _require(not trace.faults, trace.faults and trace.faults[0])
            _require(versions() == before, "it changes its arguments")
            devices = {tensor.device.index for tensor in [*filter(_on_gpu, inputs), *entry.state.tensors]}
            # A graph keeps its memory, beside what evaluation and steps of other shapes need.
            is_large = 3 * torch.cuda.max_memory_allocated() > torch.cuda.mem_get_info()[1]
            if is_large or devices != {torch.cuda.current_device()}:
                self.is_off, self.entries = True, {}
            entry.trace, entry.graphs = trace, {}
        return result

    def replay(self, entry, function, args, inputs):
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
