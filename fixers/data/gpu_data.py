"""A DataLoader for small datasets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils.data import DataLoader, TensorDataset, default_collate

MOST_BYTES = 2**30


class DeviceLoader(DataLoader):
    """Collates its dataset once, keeps it on `device`, and takes each batch with one subscript.

    The batches and their order are those of a DataLoader, provided that the samples never change.
    It works as a plain DataLoader if they are too large or are not tuples of tensors and numbers,
    and from the epoch in which their count, or the first or last of them, is seen to have changed.
    """

    def __init__(self, *args: Any, device: Any = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Other devices may lack a dtype that the program converts before it moves a batch.
        self.device = device if device is not None and torch.device(device).type == "cuda" else None
        self.columns: list[torch.Tensor] | None = None
        self.ends: list[torch.Tensor] = []

    def __iter__(self) -> Iterator[Any]:
        is_first = self.columns is None
        try:
            if is_first:
                self.columns = self.collate_all() if self.fits() else []
                self.ends = [column[[0, -1]].cpu() for column in self.columns]
            if self.columns and not self.is_current():
                self.columns = []
        except Exception:
            # The sampler may never ask for the samples that fail, or may never put them in one batch.
            self.columns = []
        if not self.columns:
            return super().__iter__()
        if is_first or not self.persistent_workers:
            # A DataLoader draws a seed for its workers here, before it shuffles.
            torch.empty((), dtype=torch.int64).random_(generator=self.generator)
        return Batches(self.take, self.batch_sampler)

    def fits(self) -> bool:
        count = len(self.dataset)
        if count == 0 or (self.batch_size or 0) < 2 or self.collate_fn is not default_collate:
            return False
        sample = self.fetch([0])
        return (
            type(sample) is list
            and all(torch.is_tensor(part) and not part.requires_grad for part in sample)
            and count * sum(part.numel() * part.element_size() for part in sample) <= MOST_BYTES
        )

    def is_current(self) -> bool:
        count = len(self.dataset)
        return all(len(column) == count for column in self.columns or []) and all(
            new.shape == old.shape and torch.allclose(new.cpu(), old, rtol=0, atol=0, equal_nan=True)
            for new, old in zip(self.fetch([0, count - 1]), self.ends)
        )

    def fetch(self, indices: Sequence[int]) -> Any:
        return default_collate([self.dataset[index] for index in indices])

    def collate_all(self) -> list[torch.Tensor]:
        if type(self.dataset) is TensorDataset:
            return [column.contiguous().to(self.device) for column in self.dataset.tensors]
        loader = DataLoader(self.dataset, self.batch_size, num_workers=self.num_workers, generator=torch.Generator())
        # The copies give the workers' shared memory back.
        batches = [[part.clone() for part in batch] for batch in loader]
        if len({tuple((part.shape[1:], part.dtype) for part in batch) for batch in batches}) > 1:
            return []
        return [torch.cat(parts).to(self.device) for parts in zip(*batches)]

    def take(self, indices: Sequence[int]) -> Any:
        if not self.columns or min(indices) < 0 or max(indices) >= len(self.columns[0]):
            return self.fetch(indices)
        rows = torch.tensor(indices, dtype=torch.long, device="cpu")
        return [column[rows.to(column.device, non_blocking=column.is_cuda)] for column in self.columns]


class Batches(Iterator):
    """One epoch. Like a DataLoader's own iterator, it has a length."""

    def __init__(self, take: Callable[[Sequence[int]], Any], sampler: Any) -> None:
        self.sampler, self.batches = sampler, map(take, sampler)

    def __next__(self) -> Any:
        return next(self.batches)

    def __len__(self) -> int:
        return len(self.sampler)
