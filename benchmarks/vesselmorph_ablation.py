"""Train on one retina set and score on the other: each pathway, their fusion, and a plain U-Net.

python benchmarks/vesselmorph_ablation.py OUT [--steps N]    (needs VANGAN_DATA; resumes in OUT)
"""

import argparse
import os
from pathlib import Path

import numpy as np
import torch

from napari_vangan import io
from napari_vangan.inference import devices
from napari_vangan.inference.pictures.picture import prepare
from napari_vangan.inference.pictures.predictor import PicturePredictor
from napari_vangan.inference.pictures.running import pieces
from napari_vangan.models.vesselmorph import IntensityEncoder
from napari_vangan.pipeline.scores import f1
from napari_vangan.progress import finish
from napari_vangan.training import loop
from napari_vangan.training.reports import Step
from napari_vangan.training.vesselmorph import recipe, run
from napari_vangan.training.vesselmorph.batches import Batches

PLAIN_WIDTHS = (48, 96, 144, 144)  # as many weights as all of VesselMorph


class Plain(loop.Recipe):
    """One U-Net, with the same pictures, loss, optimiser and number of steps."""

    stage = "Plain U-Net"

    def __init__(self, folder):
        torch.manual_seed(0)
        self.config, self.device = {"method": "vesselmorph", "plain": True}, devices.choose()
        self.batches = Batches(finish(run.reading(folder)), False, 0, self.device)
        self.net = IntensityEncoder(PLAIN_WIDTHS).to(self.device, memory_format=torch.channels_last)
        self.networks = torch.nn.ModuleDict({"plain": self.net})
        self.optimisers = {"plain": recipe.optimiser(self.net)}

    def step(self, index, done, rng):
        pictures, _, *labels = self.batches.draw(index, rng)
        with devices.mixed_precision(self.device):
            logits = self.net.logits(pictures)
        self.optimisers["plain"].step(
            recipe.segmentation_loss(logits, *labels), recipe.lr_factor(done, index)
        )
        return Step(index, {})


def dice(folder, model_path, plain):
    network = PicturePredictor(model_path, None)
    model = network.model

    def every_way(picture, field):
        latents = model.latents(picture, field)
        alone = [model["decoder"](latent) for latent in latents.split(1, 1)]
        return torch.cat([*alone, model["fusion"](latents), plain.logits(picture)], 1)

    network.logits = every_way
    scores = []
    for path, label in run.labelled_files(folder)[0].items():
        truth = io.read_mask(label).data
        masks = np.zeros((4, *truth.shape), bool)
        picture = prepare(io.read(path).image())
        for where, found, _ in pieces(picture, picture.inputs(), network.probabilities):
            masks[:, *where] = found > 0.5
        scores.append([f1(mask, truth) for mask in masks])
    return np.mean(scores, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=1200)
    options = parser.parse_args()
    retina = Path(os.environ["VANGAN_DATA"], "retina")
    print("| Trained on | Scored on | Intensity | Structure | Fused | Plain U-Net |", flush=True)
    for source, target in (("hrf", "chase_db1"), ("chase_db1", "hrf")):
        out = options.out / source
        path = finish(run.training(retina / source, out, steps=options.steps, synthetic=False))
        plain = Plain(retina / source)
        finish(loop.run(plain, out / "plain.safetensors", loop.Budget(options.steps), 0))
        figures = " | ".join(f"{score:.3f}" for score in dice(retina / target, path, plain.net))
        print(f"| {source} | {target} | {figures} |", flush=True)
