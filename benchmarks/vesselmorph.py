"""Score a VesselMorph model at several picture sizes and on projections, and time the tensor field.

VANGAN_DATA=... python benchmarks/vesselmorph.py [--model PATH] [--every N] [sizes|projections|speed]
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage.filters import frangi

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.inference.pictures.levels import ranks, resized, scaled, subtract_background
from napari_vangan.inference.pictures.tensors import SIGMAS, tensor_field
from napari_vangan.pipeline.scores import f1
from napari_vangan.training.vesselmorph.run import labelled_files

DATA = Path(os.environ["VANGAN_DATA"])


def segmented(array, model, vessels="auto"):
    return vg.segment(array, model=model or "vesselmorph", vessels=vessels)


def sizes(options):
    """Each picture is resized, and its result is brought back to the label's grid."""
    for name in ("hrf", "chase_db1"):
        pairs = list(labelled_files(DATA / "retina" / name)[0].items())[:: options.every]
        for width in (300, 600, 1200, 3500):
            scores = []
            for path, label in pairs:
                truth = io.read_mask(label).data
                size = scaled(truth.shape, width / truth.shape[1])[::-1]
                picture = Image.fromarray(io.read(path).image()).resize(size, Image.Resampling.LANCZOS)
                found = resized(segmented(np.asarray(picture), options.model), truth.shape)
                scores.append(f1(found > 0.5, truth))
            print(
                f"{name}, {len(pairs)} pictures, {width} pixels wide: Dice {np.mean(scores):.3f}", flush=True
            )


def projections(options):
    for path, label in labelled_files(DATA / "phantoms")[0].items():
        scan, truth = io.read(path), io.read_mask(label).data.any(0)
        flat = segmented(scan.image().max(0), options.model)
        deep = vg.segment(scan, modality=path.stem.split("_")[0]).max(0)
        print(f"{path.stem}: Dice {f1(flat > 0.5, truth):.3f}; segmented in 3D {f1(deep > 0.5, truth):.3f}")


def speed(_):
    grey = -io.read(DATA / "retina/chase_db1/Image_01L.jpg").image()[..., 1].astype(np.float32)
    inside = np.ones(grey.shape, bool)
    picture = subtract_background(grey, inside)
    jobs = {
        "tensor field": lambda: tensor_field(
            *(torch.from_numpy(layer)[None, None] for layer in (picture, ranks(picture, inside)))
        ),
        "skimage.filters.frangi": lambda: frangi(picture, SIGMAS, black_ridges=False),
    }
    for name, job in jobs.items():
        times = []
        for _ in range(3):
            start = time.process_time()
            job()
            times.append(time.process_time() - start)
        print(f"{name}, {grey.shape[1]}×{grey.shape[0]}: {min(times):.2f} s of CPU")


if __name__ == "__main__":
    parts = {"sizes": sizes, "projections": projections, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model")
    parser.add_argument("--every", type=int, default=1, help="take every Nth retina picture")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)
