"""The one training loop: budget, checkpoints, resuming, stopping and divergence, for every recipe."""

import math
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import distributed, nn

from napari_vangan.errors import InputError
from napari_vangan.inference import devices
from napari_vangan.models import storage
from napari_vangan.progress import Progress, Work
from napari_vangan.training.optimisers import Diverged, Optimiser
from napari_vangan.training.reports import Step

T = TypeVar("T")
CHECKPOINT_SECONDS = 30


class Recipe(ABC):
    """Networks, and how to take one step with them."""

    stage: str  # in users' words
    config: dict[str, Any]  # saved with the networks; a run resumes only with the same one
    notes: Mapping[str, Any] = {}  # saved too, but free to change
    networks: nn.ModuleDict
    optimisers: dict[str, Optimiser]
    device: torch.device

    @abstractmethod
    def step(self, index: int, done: float, rng: np.random.Generator) -> Step:
        """Take step number `index`, with the share `done` of the run behind it."""


@dataclass(frozen=True)
class Budget:
    """A run ends at whichever limit comes first."""

    steps: float = math.inf
    seconds: float = math.inf

    @classmethod
    def of(cls, steps: int | None, minutes: float | None) -> "Budget":
        return cls(math.inf if steps is None else steps, math.inf if minutes is None else 60 * minutes)

    def used(self, steps: int, seconds: float) -> float:
        return (
            1
            if min(self.steps, self.seconds) <= 0
            else min(max(steps / self.steps, seconds / self.seconds), 1)
        )


def rank() -> int:
    return int(os.environ.get("RANK", 0))


@contextmanager
def joined(device_name: str | None) -> Iterator[torch.device]:
    """This process's device, within the group of processes if `torchrun` started it."""
    device = devices.choose(device_name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def from_first(value: T) -> T:
    """The first process's value, in every process."""
    held = [value]
    if distributed.is_available() and distributed.is_initialized():
        distributed.broadcast_object_list(held, 0)
    return held[0]


def _agreed(values: list[float], device: torch.device) -> list[float]:
    """The largest of each value over all processes, so that they keep one schedule and stop together."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return values
    shared = torch.tensor(values, device=device)
    distributed.all_reduce(shared, distributed.ReduceOp.MAX)
    return shared.tolist()


def run(
    recipe: Recipe, checkpoint: Path, budget: Budget, seed: int, stop: threading.Event | None = None
) -> Work[int]:
    """Train until the budget is spent or `stop` is set, and return the number of steps taken in all.

    Each step's random state follows from the seed and the step's number, so those two restore it.
    On divergence, the networks go back to the last checkpoint before `Diverged` is raised.
    """
    steps, earlier = _resume(recipe, checkpoint, seed) if checkpoint.exists() else (0, 0.0)
    began = saved = time.monotonic()
    seconds = earlier
    save_checkpoint(recipe, checkpoint, seed, steps, seconds)
    while True:
        done, stopped = _agreed(
            [budget.used(steps, seconds), float(bool(stop and stop.is_set()))], recipe.device
        )
        if done >= 1 or stopped:
            save_checkpoint(recipe, checkpoint, seed, steps, seconds)
            return steps
        if time.monotonic() - saved > CHECKPOINT_SECONDS:
            save_checkpoint(recipe, checkpoint, seed, steps, seconds)
            saved = time.monotonic()
        rng = np.random.default_rng([seed, steps, rank()])
        torch.manual_seed(int(rng.integers(2**62)))
        try:
            with devices.exclusive(recipe.device):
                report = recipe.step(steps, done, rng)
        except Diverged:
            if rank() == 0:
                _resume(recipe, checkpoint, seed)
            raise
        steps += 1
        yield Progress(recipe.stage, done, report)
        seconds = earlier + time.monotonic() - began


def save_checkpoint(recipe: Recipe, checkpoint: Path, seed: int, steps: int, seconds: float) -> None:
    if rank() == 0:
        tensors = dict(recipe.networks.state_dict())
        for name, optimiser in recipe.optimisers.items():
            tensors.update({f"optimiser.{name}.{key}": value for key, value in optimiser.tensors().items()})
        with devices.exclusive(recipe.device):
            storage.save(
                checkpoint,
                {**recipe.config, **recipe.notes, "run": {"seed": seed, "steps": steps, "seconds": seconds}},
                tensors,
            )


def _resume(recipe: Recipe, checkpoint: Path, seed: int) -> tuple[int, float]:
    config, tensors = storage.load(checkpoint)
    state = config.get("run", {})
    if state.get("seed") != seed or any(config.get(key) != value for key, value in recipe.config.items()):
        raise InputError(
            f"{checkpoint.parent} holds a run with other files or settings: choose another folder."
        )
    with devices.exclusive(recipe.device):
        for name, network in recipe.networks.items():
            storage.fill(network, name, tensors, checkpoint)
        for name, optimiser in recipe.optimisers.items():
            optimiser.restore(storage.under(f"optimiser.{name}", tensors))
    return state["steps"], state["seconds"]


def lr_factor(done: float, index: int, *, decay_from: float = 0.5, warm_up: int = 0) -> float:
    """The share of the full learning rate: a ramp up, a plateau, and a straight fall to zero."""
    return min(1, (index + 1) / (warm_up + 1), (1 - done) / (1 - decay_from))
