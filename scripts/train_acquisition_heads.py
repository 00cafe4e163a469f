"""Train only the last layers of a model's acquisition network, which takes minutes.

python scripts/train_acquisition_heads.py START OUT
"""

import multiprocessing
import sys
from pathlib import Path

import numpy as np
import torch

from napari_vangan.models import storage
from napari_vangan.models.acquisition import AcquisitionNet
from napari_vangan.training import acquisition, loop, pairs
from napari_vangan.training.optimisers import Optimiser

SCANS, VIEWS_EACH, STEPS, BATCH = 600, 16, 5000, 64


def described(task):
    """One scan's examples, with features in place of their views."""
    network, number = task
    torch.set_num_threads(1)
    pair = pairs.any_pair(rng := np.random.default_rng([6, number]))
    examples = [acquisition.stored_anyhow(pair, rng) for _ in range(VIEWS_EACH * pair.has_vessels)]
    with torch.no_grad():
        return [
            (network.describe(torch.from_numpy(views)[None])[0].numpy(), answers)
            for views, answers in examples
        ]


def main(start, out):
    (config, tensors), network = storage.load(start), AcquisitionNet()
    storage.fill(network, "A", tensors, start)
    with multiprocessing.get_context("spawn").Pool() as processes:
        made = processes.map(described, [(network, number) for number in range(SCANS)])
    examples, rng = [example for each in made for example in each], np.random.default_rng(0)
    optimiser = Optimiser(torch.nn.ModuleList([network.head, network.texture]), 0.002, clip=1)
    for index in range(STEPS):
        batch = [examples[number] for number in rng.integers(len(examples), size=BATCH)]
        loss = acquisition.acquisition_loss(network.judge, batch, torch.device("cpu"))
        optimiser.step(loss, loop.lr_factor(index / STEPS, index, decay_from=0, warm_up=50))
    trained = {
        f"A.{name}": weight.to(tensors[f"A.{name}"].dtype) for name, weight in network.state_dict().items()
    }
    storage.save(out, config, {**tensors, **trained})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
