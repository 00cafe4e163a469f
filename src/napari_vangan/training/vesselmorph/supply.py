"""An endless supply of training pictures, kept on the device that learns from them."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial

import numpy as np
import torch
from torch import Tensor

from napari_vangan.training import loop, patches

Make = Callable[[str, np.random.Generator], np.ndarray]  # from a kind of picture to a new one
KEPT, LEAD = 500, 12  # pictures of each kind: at most, and at the first step
GPU_FACTOR = 7  # a GPU takes a batch this many times larger in about the same time
_make: Make


def batch_size(on_processor: int, device: torch.device) -> int:
    return on_processor * (GPU_FACTOR if device.type == "cuda" else 1)


def turned(batch: Tensor, way: int) -> Tensor:
    """In one of the eight ways to lay a square down."""
    return (batch.mT if way >= 4 else batch).rot90(way % 4, (-2, -1)).contiguous()


def _start_worker(make: Make) -> None:
    global _make
    _make = make
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the training process ends its workers
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A training process that is killed cannot end its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _work(kind: str, seed: tuple[int, ...]) -> np.ndarray:
    return _make(kind, np.random.default_rng(seed))


class Supply:
    """Pictures made between steps, so that they follow from the seed and the step alone."""

    def __init__(self, make: Make, steps_each: Mapping[str, int], seed: int, device: torch.device) -> None:
        """`steps_each` gives, for each kind, the steps between new pictures."""

        def placed(kind: str, rng: np.random.Generator) -> Tensor:
            return torch.from_numpy(make(kind, rng)).to(device)

        self.pools = {
            kind: patches.Pool(partial(placed, kind), (seed, loop.rank(), number), KEPT, steps, LEAD)
            for number, (kind, steps) in enumerate(steps_each.items())
        }

    def draw(self, kind: str, step: int, rng: np.random.Generator) -> Tensor:
        return self.pools[kind].draw(step, rng)

    def close(self) -> None:
        self.pools.clear()


class ParallelSupply(Supply):
    """Pictures made by other processes as fast as they can. No step waits for them, so no two runs agree."""

    def __init__(
        self, make: Make, steps_each: Mapping[str, int], seed: int, device: torch.device, workers: int
    ) -> None:
        self.seed, self.device, self.queue_length = (seed, loop.rank()), device, 12 * workers
        self.executor = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(make,))
        self.kinds = (kind for n in itertools.count() for kind, steps in steps_each.items() if n % steps == 0)
        self.kept: dict[str, deque[Tensor]] = {kind: deque(maxlen=KEPT) for kind in steps_each}
        self.ordered: deque[tuple[str, Future[np.ndarray]]] = deque()
        self.numbers, self.step = itertools.count(), -1

    def draw(self, kind: str, step: int, rng: np.random.Generator) -> Tensor:
        if step != self.step:
            self.step = step
            self._order()
            while self.ordered[0][1].done() or min(map(len, self.kept.values())) < LEAD:
                made, future = self.ordered.popleft()
                self.kept[made].append(torch.from_numpy(future.result()).to(self.device))
                self._order()
        return self.kept[kind][int(rng.integers(len(self.kept[kind])))]

    def _order(self) -> None:
        while len(self.ordered) < self.queue_length:
            kind, seed = next(self.kinds), (*self.seed, self.step, next(self.numbers))
            self.ordered.append((kind, self.executor.submit(_work, kind, seed)))

    def close(self) -> None:
        self.executor.shutdown(cancel_futures=True)


def supply(
    make: Make, steps_each: Mapping[str, int], seed: int, device: torch.device, workers: int
) -> Supply:
    """With `workers`, `make` must be fit to pickle."""
    if workers:
        return ParallelSupply(make, steps_each, seed, device, workers)
    return Supply(make, steps_each, seed, device)
