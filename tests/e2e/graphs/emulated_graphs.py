"""CUDA graphs for CPU tensors, with the property that matters: a replay repeats operations, and runs no Python."""

import contextlib
import itertools
import sys
import types
import warnings

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_map_only

WAITS = ("aten::_local_scalar_dense", "aten::equal", "aten::nonzero", "aten::is_nonzero")


def memory_of(tensor):
    """The same elements, out of reach of autograd and of a later `tensor.data = ...`."""
    return torch.empty(0, dtype=tensor.dtype).set_(
        tensor.untyped_storage(), tensor.storage_offset(), tensor.shape, tensor.stride()
    )


def tensors_in(value):
    return [leaf for leaf in tree_flatten(value)[0] if isinstance(leaf, torch.Tensor)]


class Graph(TorchDispatchMode):
    is_capturing = False

    def __init__(self):
        super().__init__()
        self.operations, self.originals = [], {}

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.name() in WAITS:
            raise RuntimeError("operation not permitted when stream is capturing")
        given = tree_map_only(torch.Tensor, memory_of, (args, kwargs or {}))
        storages = {tensor.untyped_storage().data_ptr(): tensor.untyped_storage() for tensor in tensors_in(given)}
        for address, storage in storages.items():
            if address not in self.originals:
                self.originals[address] = storage, storage.clone()
        result = operation(*args, **(kwargs or {}))
        if operation.namespace == "aten" and not operation.is_view and torch.Tag.inplace_view not in operation.tags:
            new = [t if t.untyped_storage().data_ptr() not in storages else None for t in tensors_in(result)]
            self.operations.append((operation, given, tree_map_only(torch.Tensor, memory_of, new)))
        return result

    def pool(self):
        return None

    def capture_begin(self, pool=None, capture_error_mode=None):
        Graph.is_capturing, self.random_state = True, torch.random.get_rng_state()
        self.__enter__()

    def capture_end(self):
        """A capture computes nothing, so what it wrote is put back."""
        self.__exit__(None, None, None)
        Graph.is_capturing = False
        torch.set_rng_state(self.random_state)
        for storage, original in self.originals.values():
            storage.copy_(original)

    def replay(self):
        for operation, (args, kwargs), outputs in self.operations:
            # The CPU's LSTM keeps what its backward pass needs only in this mode.
            with torch.enable_grad():
                results = tensors_in(operation(*args, **kwargs))
            for output, result in zip(outputs, results, strict=False):
                if output is not None:
                    output.copy_(result)


def install(helper):
    """Makes the helper take the CPU for a GPU."""
    warnings.filterwarnings("ignore", "CUDA is not available")
    torch.backends.mkldnn.enabled = False
    for name, part in list(sys.modules.items()):
        if name.startswith(helper.__name__):
            part._on_gpu = lambda value: isinstance(value, torch.Tensor) and value.layout == torch.strided
            if hasattr(part, "time"):  # By this clock, a replay is always quicker than its capture.
                part.time = types.SimpleNamespace(perf_counter=(-1 / n for n in itertools.count(1)).__next__)
    helper._Step.empty_graph = lambda step: Graph()
    torch.get_rng_state = lambda: torch.zeros(0)
    torch.cuda.CUDAGraph, torch.cuda.Stream, torch.cuda.stream = Graph, object, contextlib.nullcontext
    torch.cuda.is_initialized, torch.cuda.is_current_stream_capturing = lambda: True, lambda: Graph.is_capturing
    torch.cuda.mem_get_info, torch.cuda.max_memory_allocated = lambda: (1, 1), lambda: 0
    torch.cuda.synchronize = torch.cuda.current_device = torch.cuda.get_sync_debug_mode = lambda *_: None
    torch.cuda.set_sync_debug_mode = lambda mode: None


def count_replays():
    """A list that grows with each replay, real or emulated."""
    counted, replay = [], torch.cuda.CUDAGraph.replay
    torch.cuda.CUDAGraph.replay = lambda graph: counted.append(1) or replay(graph)
    return counted
