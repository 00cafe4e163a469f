"""Train the networks that find a picture's field of view, contrast and working scale.

Each folder holds colour photographs with a black surround, as NAME.jpg and NAME_truth.png. The same command
resumes. The result is OUT/model.safetensors, which is bundled as picture_acquisition.safetensors.
"""

import argparse
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from napari_vangan.inference import devices
from napari_vangan.progress import finish
from napari_vangan.training import checkpoints, loop
from napari_vangan.training.vesselmorph import run
from napari_vangan.training.vesselmorph.acquisition import Acquisitions, lit, on_black


def main(folders, out, minutes, workers):
    photographs, losses = [], []

    def find_view(colours):
        inside = lit(colours)
        photographs.append(on_black(colours, inside))
        return inside

    sources = finish(run.reading(folders, find_view))
    recipe = Acquisitions(sources, photographs, devices.choose(), 0, workers)
    with closing(recipe.supply):
        for step in loop.run(recipe, checkpoints.checkpoint_in(out), loop.Budget.of(None, minutes), 0):
            losses.append(list(step.detail.losses.values()))
            recipe.notes = {"steps": step.detail.index + 1}
            if len(losses) % 500 == 0:
                print(len(losses), *step.detail.losses, np.mean(losses[-500:], 0).round(4), flush=True)
    print(checkpoints.save_model(recipe, out, torch.float16), recipe.notes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--workers", type=int, default=0, help="processes that make the pictures")
    main(**vars(parser.parse_args()))
