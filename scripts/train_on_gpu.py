"""`vangan train` for a large GPU, which one process cannot keep fed. Linux only.

    python scripts/train_on_gpu.py OUT START --minutes 9 --seed 1 --workers 10

Workers simulate scans without pause, the GPU keeps them all, and patches are cut there. What a step sees
depends on timing, so no two runs give the same file. The defaults need 45 GB on the GPU and as much beside.
It has been tried only on a processor, with `--times 1 --slots 100`.
"""

import argparse
import itertools
import math
import mmap
import multiprocessing
import threading
import time
from collections import deque
from pathlib import Path

import numpy as np
import torch

from napari_vangan.inference import devices
from napari_vangan.training import acquisition, checkpoints, loop, pairs, scratch, simulated
from napari_vangan.training.reports import Step

KINDS = [pairs.any_pair] * 22 + [pairs.ringing_pair] * 2 + [pairs.noise_pair]
VIEWS_EACH = 6  # examples for the acquisition network, from each scan
VIEWS_BATCH = 24
IN_FLIGHT = 0.1  # the share of slots that is left for the workers to fill
SECOND_STAGE = 0.04  # of the time
held = {}  # the scans and the labels, in memory that the workers share


def shared(slots, dtype):
    memory = mmap.mmap(-1, slots * math.prod(simulated.SHAPE) * np.dtype(dtype).itemsize)
    return np.frombuffer(memory, dtype).reshape(slots, *simulated.SHAPE)


def simulate(task):
    seed, number = task
    rng, kind = np.random.default_rng([seed, number]), KINDS[-number % len(KINDS)]
    pair, slot = kind(rng), number % len(held["scans"])
    held["scans"][slot], held["labels"][slot] = pair.scan, pair.labels
    count = VIEWS_EACH * (kind is pairs.any_pair and pair.has_vessels)
    views = [acquisition.stored_anyhow(pair, rng) for _ in range(count)]
    return kind, slot, pair.modality, pair.has_vessels, views


class Recent(deque):
    def draw(self, step, rng):
        return self[rng.integers(len(self))]


class Feed(pairs.SimulatedPairs):
    """Patches from what the workers have made so far."""

    def __init__(self, made, device):
        usable = len(held["scans"]) * (1 - IN_FLIGHT) / len(KINDS)
        self.kinds = {kind: Recent(maxlen=int(usable * KINDS.count(kind))) for kind in KINDS}
        self.pool, self.ringing, self.noise = self.kinds.values()
        self.views = Recent(maxlen=self.pool.maxlen * VIEWS_EACH)
        self.scans = torch.empty(held["scans"].shape, dtype=torch.float16, device=device)
        self.labels = torch.empty(held["labels"].shape, dtype=torch.uint8, device=device)
        self.count = 0
        threading.Thread(target=self.receive, args=(made, device), daemon=True).start()
        while self.count < len(held["scans"]) // 60 or not all(self.kinds.values()):
            time.sleep(0.1)

    def receive(self, made, device):
        with torch.cuda.stream(torch.cuda.Stream() if device.type == "cuda" else None):
            for kind, slot, modality, has_vessels, views in made:
                scan, labels = held["scans"][slot], held["labels"][slot]
                self.scans[slot].copy_(torch.from_numpy(scan))
                self.labels[slot].copy_(torch.from_numpy(labels))
                self.kinds[kind].append(simulated.Pair(scan, labels, modality, has_vessels))
                self.views.extend(views)
                self.count += 1

    def stacked(self, drawn, device):
        """A patch is a view of the shared memory, so its address and strides find it in the GPU's copy."""
        origin = held["labels"].ctypes.data
        places = [(patch.labels.ctypes.data - origin, *patch.labels.strides) for patch in drawn]
        index, *strides = torch.tensor(places, device=device).T[..., None, None, None, None]
        for axis, side in enumerate(drawn[0].labels.shape):
            index = index + strides[axis] * torch.arange(side, device=device).view(-1, *[1] * (2 - axis))
        return self.scans.take(index).float(), self.labels.take(index)

    def stored_anyhow(self, step, rng):
        return [self.views.draw(step, rng) for _ in range(VIEWS_BATCH)]


def record(optimiser):
    """Have an optimiser's thousand small kernels replayed as one CUDA graph, without waiting for the GPU."""
    gradients = [torch.zeros_like(weight) for weight in optimiser.weights]
    factor, graph = torch.zeros((), device="cuda"), torch.cuda.CUDAGraph()
    optimiser.parts[0][0].param_groups[0]["capturable"] = True
    optimiser.descend(gradients, factor)  # makes its state, and moves nothing
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        optimiser.descend([gradient.nan_to_num(0, 0, 0) for gradient in gradients], factor)

    def step(loss, lr_factor):
        found = torch.autograd.grad(loss, optimiser.weights, materialize_grads=True)
        for gradient, value in zip(gradients, found, strict=True):
            gradient.copy_(value)
        factor.fill_(lr_factor)
        graph.replay()

    optimiser.step = step


def main(out, start, minutes, seed, workers, times, slots, rate):
    began = time.monotonic()
    torch.set_num_threads(1)
    held.update(scans=shared(slots, np.float16), labels=shared(slots, np.uint8))
    with multiprocessing.get_context("fork").Pool(workers) as processes:
        made = processes.imap_unordered(simulate, zip(itertools.repeat(seed), itertools.count()))
        device = devices.choose()
        recipe, recent = pairs.Pairs(device, seed, start), deque(maxlen=500)
        for optimiser in recipe.optimisers.values():
            optimiser.parts = [(part, full * rate) for part, full in optimiser.parts]
            if device.type == "cuda":
                record(optimiser)
        recipe.pairs = feed = Feed(made, device)

        def step(index, done, rng):
            recent.append(
                {name: loss.detach() for name, loss in recipe.learn(index, done, rng, times).items()}
            )
            if index % recent.maxlen == 0:
                means = [torch.stack([each[n] for each in recent if n in each]).mean() for n in "GA"]
                said = f"{time.monotonic() - began:.0f} s, step {index}, {feed.count} scans"
                print(said, "G {:.3f} A {:.3f}".format(*means), flush=True)
            return Step(index, {})

        recipe.step = step
        first = checkpoints.checkpoint_in(out, scratch.FIRST_STAGE)
        budget = loop.Budget(seconds=60 * minutes * (1 - SECOND_STAGE) - (time.monotonic() - began))
        taken = sum(1 for _ in loop.run(recipe, first, budget, seed))
        whole = scratch.second_stage("tissue", [start, first], feed, taken, device, seed)
        checkpoints.save_model(whole, out, torch.float16).rename(out / "first_stage.safetensors")
        budget = loop.Budget(seconds=60 * minutes * SECOND_STAGE)
        joint = sum(1 for _ in loop.run(whole, out / checkpoints.CHECKPOINT, budget, seed))
        print(
            f"{taken} and {joint} steps on {feed.count} scans:",
            checkpoints.save_model(whole, out, torch.float16),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("start", type=Path, help="the model to begin from")
    parser.add_argument("--minutes", type=float, default=9)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=10)
    parser.add_argument("--times", type=int, default=20, help="how many of the usual batches make one")
    parser.add_argument("--slots", type=int, default=9000, help="how many scans are kept")
    parser.add_argument("--rate", type=float, default=1, help="the share of the usual learning rate")
    main(**vars(parser.parse_args()))
