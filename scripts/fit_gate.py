"""Give a model of the tissue preset a gate, so that it skips empty tissue. It takes a few minutes.

python scripts/fit_gate.py START OUT
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from napari_vangan.inference.predictor import Predictor
from napari_vangan.models import gate, storage
from napari_vangan.training import loop, pairs
from napari_vangan.training.optimisers import Optimiser

SCANS, CELLS_EACH, STEPS, BATCH = 160, 6000, 4000, 4096
WORTH = -4.0  # a cell is worth the work if it holds a larger logit, which is a probability of 0.02
CAUTION = 12  # how much worse it is to skip such a cell than to do an empty one


@torch.no_grad()
def cells(segmenter, number):
    """The coarse features of some cells of a simulated scan, and the largest logit in each."""
    rng = np.random.default_rng([7, number])
    pair = (pairs.any_pair if number % 10 else pairs.ringing_pair)(rng)
    scan = pair.scan[:, :96, :96].copy() if number % 5 else pair.scan[30 : 30 + 4 * rng.integers(1, 6)]
    scan = torch.from_numpy(scan)[None, None].float()
    fine, coarse = segmenter.decode(segmenter.encode(scan, torch.tensor([pair.modality])))
    peaks = functional.max_pool3d(segmenter.logits(fine, scan.shape[2:]), 4).flatten()
    chosen = rng.permutation(len(peaks))[:CELLS_EACH]
    return coarse[0].flatten(1).T[chosen], peaks[chosen]


def main(start, out):
    torch.manual_seed(0)
    segmenter = Predictor(start, "cpu").segmenter.float()
    features, peaks = map(torch.cat, zip(*(cells(segmenter, number) for number in range(SCANS)), strict=True))
    features, wanted = features[..., None], (peaks > WORTH).float()
    weights = 1 + CAUTION * wanted * (1 + 10 * peaks.sigmoid())  # a cell of the mask matters most
    network = gate.Gate()
    optimiser = Optimiser(network, 0.01)
    for index in range(STEPS):
        batch = torch.randint(len(peaks), (BATCH,))
        found = network(features[batch]).flatten()
        loss = functional.binary_cross_entropy_with_logits(found, wanted[batch], weights[batch])
        optimiser.step(loss, loop.lr_factor(index / STEPS, index, decay_from=0, warm_up=50))
    opened = (network(features).flatten() > 0).float()
    print(f"Open: {opened.mean():.1%} of the cells, and {opened[peaks > 0].mean():.4%} of the mask's")
    config, tensors = storage.load(start)
    storage.save(out, config, tensors | network.half().state_dict(prefix=f"{gate.NAME}."))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
