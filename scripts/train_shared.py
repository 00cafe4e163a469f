"""The first stage of `vangan train`, with a second process that uses a core's idle time. Linux only.

    python scripts/train_shared.py OUT START STEPS

Both processes update the same weights without waiting for each other (Niu et al. 2011), so no two runs
give the same file. STEPS counts the first process's steps. The same command resumes, and afterwards
`vangan train --out OUT --steps STEPS` takes the second stage.
"""

import itertools
import multiprocessing
import os
import sys
import time
from pathlib import Path

import numpy as np
import torch

from napari_vangan.training import loop, scratch
from napari_vangan.training.pairs import Pairs, SimulatedPairs


def assist(recipe, done, count, parent):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    seed = int(done.value * 1e6) + 1
    recipe.pairs, rng = SimulatedPairs(seed, lead=60), np.random.default_rng(seed)
    for index in itertools.count():
        if os.getppid() != parent:
            return
        recipe.step(index, done.value, rng)
        count.value += 1


def main(out, start, steps):
    torch.set_num_threads(1)
    recipe = Pairs(torch.device("cpu"), 0, Path(start), lead=60)
    recipe.learning.share_memory()
    forking = multiprocessing.get_context("fork")
    done, count, losses = forking.Value("d"), forking.Value("i"), []
    assistant = forking.Process(target=assist, args=(recipe, done, count, os.getpid()), daemon=True)
    for step in loop.run(recipe, Path(out, scratch.FIRST_STAGE), loop.Budget(int(steps)), 0):
        done.value = step.fraction
        if assistant.pid is None:
            assistant.start()
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        losses.append(step.detail.losses["G"])
        if step.detail.index % 500 == 499:
            mean, losses = np.mean(losses).round(3), []
            print(time.strftime("%X"), f"{step.detail.index + 1} + {count.value} steps", mean, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
