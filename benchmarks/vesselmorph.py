"""Score VesselMorph on photographs through unseen cameras, on projections and on microscopy.

VANGAN_DATA=... python benchmarks/vesselmorph.py [--model PATH] [PART...]
"""

import argparse
import os
import re
import time
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from skimage import draw, measure
from skimage.filters import frangi
from vesselmorph_cameras import CAMERAS, negative, taken

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.inference import pictures
from napari_vangan.inference.pictures.levels import resized, scaled
from napari_vangan.inference.pictures.tensors import SIGMAS, tensor_field
from napari_vangan.pipeline.scores import f1
from napari_vangan.training.vesselmorph.run import labelled_files

DATA = Path(os.environ["VANGAN_DATA"])
HELD_OUT = {"hrf": (3, 6, 9, 12, 15), "chase_db1": (3, 6, 9, 12, 14)}  # the numbers in the files' names


def segmented(array, options):
    return vg.segment(array, model=options.model or "vesselmorph")


def held_out():
    return [
        pair
        for name, numbers in HELD_OUT.items()
        for pair in labelled_files(DATA / "retina" / name)[0].items()
        if int(re.search(r"\d\d", pair[0].name)[0]) in numbers
    ]


@cache
def photograph(path, height):
    """From 0 to 1, and its field of view."""
    photo = io.read(path).image()
    shape = scaled(photo.shape, height / len(photo))
    photo = np.dstack([resized(photo[..., c], shape) for c in range(3)]).clip(0, 255) / 255
    return photo, ndimage.binary_fill_holes(ndimage.median_filter(photo.max(-1) > 0.04, 3))


def shots(count, first=0):
    """Each held-out photograph in turn, with cameras in turn, at 480 to 800 pixels high."""
    pairs = held_out()
    for number in range(first, first + count):
        rng = np.random.default_rng(number)
        turn, index = divmod(number, len(pairs))
        (path, label), camera = pairs[index], CAMERAS[(index + 4 * turn) % len(CAMERAS)]
        picture, view = taken(camera, *photograph(path, rng.choice([480, 600, 800])), rng)
        yield path, label, camera, picture, view


def cameras(options):
    """Each result is brought back to its label's grid."""
    scores = defaultdict(list)
    for path, label, camera, picture, view in shots(3 * len(held_out())):
        truth = io.read_mask(label).data
        truth = truth & (resized(view, truth.shape, smooth=True) > 0.5)
        score = f1(resized(segmented(picture, options), truth.shape) > 0.5, truth)
        for name in ("all", path.parent.name, camera.__name__):
            scores[name].append(score)
    for name, each in scores.items():
        print(f"{name}, {len(each)} pictures: mean Dice {np.mean(each):.3f}, worst {min(each):.3f}")
    for path, label in labelled_files(DATA / "cases")[0].items():
        if path.suffix == ".jpg":
            found = segmented(io.read(path), options) > 0.5
            print(f"{path.stem}: Dice {f1(found, io.read_mask(label).data):.3f}")


def acquisition(options):
    wrong, overlaps, scales = [], defaultdict(list), defaultdict(list)
    for path, _, camera, picture, view in shots(options.count, first=1000):
        found = pictures.prepare(picture)
        if (found.acquisition.vessels == "bright") != (camera is negative):
            wrong.append(f"{path.stem} ({camera.__name__})")
        overlaps[camera.__name__].append(f1(found.inside, view))
        scales[path, len(picture)].append(np.log2(found.acquisition.scale))
    print(f"The contrast is wrong in {len(wrong)} of {options.count} pictures.", *wrong)
    for name, each in overlaps.items():
        print(f"Field of view, {name}: mean Dice {np.mean(each):.4f}, worst {min(each):.4f}")
    off = max(np.abs(each - np.median(each)).max() for each in scales.values())
    print(f"The working scale is within {2**off:.2f} times the photograph's median over the cameras.")


def slabs(folder, thickness=None):
    """Projections of each labelled stack and of its label: whole, or slab by slab."""
    for path, label in labelled_files(DATA / folder)[0].items():
        scan, truth = np.asarray(io.read(path).image()), io.read_mask(label).data
        step = thickness or len(scan)
        for top in range(0, len(scan) - step + 1, step):
            yield path.stem, scan[top : top + step].max(0), truth[top : top + step].any(0)


def projections(options):
    for folder, thickness in (("phantoms", None), ("tissue", None), ("two_photon", 5), ("octa", 16)):
        scores = defaultdict(list)
        for name, picture, truth in slabs(folder, thickness):
            found = segmented(picture, options) > 0.5
            pieces = [measure.label(mask).max() for mask in (found, truth)]
            scores[name].append((f1(found, truth), *pieces))
        for name, each in scores.items():
            dice, found, true = np.mean(each, 0)
            print(f"{name}, {len(each)} pictures: Dice {dice:.3f}; {found:.0f} pieces, of {true:.0f}")


def clutter(options):
    """Bright patches and hairs, drawn over vessels with the shapes of the held-out labels."""
    scores = []
    for number, (_, label) in enumerate(held_out()[::2]):
        rng, truth = np.random.default_rng(number), io.read_mask(label).data
        cover = resized(truth, scaled(truth.shape, 700 / len(truth)), smooth=True)[100:612, 100:612]
        patches, hairs = np.zeros((2, *cover.shape), bool)
        for _ in range(4):
            for y, x in rng.uniform(40, 470, 2) + rng.normal(0, 7, (3, 2)):
                patches[draw.ellipse(y, x, *rng.uniform(7, 18, 2), cover.shape, rng.uniform(0, 3))] = True
        for _ in range(2):
            ends = rng.integers(512, size=(2, 2))
            middle = (ends.mean(0) + rng.normal(0, 30, 2)).astype(int)
            hairs[draw.bezier_curve(*ends[0], *middle, *ends[1], 1, cover.shape)] = True
        hairs = ndimage.binary_dilation(hairs)
        glow = np.max([ndimage.gaussian_filter(cover, 2) ** 0.5 * cover, 1.2 * patches, 1.2 * hairs], 0)
        picture = ndimage.gaussian_filter(glow * rng.gamma(12, 1 / 12, glow.shape), 0.8)
        found = segmented(picture + rng.rayleigh(0.04, glow.shape), options) > 0.5
        clear = ~ndimage.binary_dilation(cover > 0.2, iterations=2)
        scores.append((f1(found, cover > 0.4), found[patches & clear].mean(), found[hairs & clear].mean()))
    print(
        "Dice {:.3f}; called vessel: {:.0%} of the patches, {:.0%} of the hairs".format(*np.mean(scores, 0))
    )


def speed(_):
    inputs = pictures.prepare(io.read(DATA / "retina/chase_db1/Image_01L.jpg").image(), scale=1).inputs()
    jobs = {
        "tensor field": lambda: tensor_field(*torch.from_numpy(inputs)[:, None, None]),
        "skimage.filters.frangi": lambda: frangi(inputs[0], SIGMAS, black_ridges=False),
    }
    for name, job in jobs.items():
        times = []
        for _ in range(3):
            start = time.process_time()
            job()
            times.append(time.process_time() - start)
        print(f"{name}, {inputs.shape[2]}×{inputs.shape[1]}: {min(times):.2f} s of CPU")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cameras, acquisition, projections, clutter, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model")
    parser.add_argument("--count", type=int, default=1000, help="pictures whose acquisition is found")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)
