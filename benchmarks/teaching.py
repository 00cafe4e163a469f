"""Teaching with thirty dabs on a mask's errors, in two rounds, beside a random forest that has the same dabs.

    VANGAN_DATA=... python benchmarks/teaching.py [CASE ...] [--seconds 20] [--seed 0] [--more]

A dab gives the true label of 9×9 voxels in one slice. Scores leave out all within 4 voxels of a dab in its
slice and the two beside it. With --more, each case is also taught in the other ways that `WAYS` lists.
"""

import argparse
import os
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import accuracy
import faults
import numpy as np
import phantoms
import scanners
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.inference import segmenting
from napari_vangan.pipeline.scores import f1
from napari_vangan.progress import Progress
from napari_vangan.settings import Settings
from napari_vangan.training.teaching import example_of, teaching

DABS = 15  # in a round
SCORED = 300_000  # voxels that the forest is scored on


def labelled_wide(seed):
    """The label reaches two voxels beyond the vessels."""
    scan, mask = scanners.scan(scanners.planar, seed)
    return scan, ndimage.distance_transform_edt(~mask) <= 2


def photograph(name):
    folder = accuracy.DATA / "retina" / "chase_db1"
    return vg.read(folder / f"{name}.jpg"), io.read_mask(folder / f"{name}_second.png").data


# Each gives a scan and its truth: for seed 0 to teach with, and for seed 1 another from that scanner.
SIMULATED = {
    "labelled_wide": labelled_wide,
    "dark_skin": lambda seed: phantoms.scan("skin", 4, seed)[:2],
    "hum": lambda seed: scanners.scan(faults.hum, seed),
    "side_lobe_ring": lambda seed: scanners.scan(faults.side_lobe_ring, seed),
    "grating_lobes": lambda seed: scanners.scan(scanners.grating_lobes, seed),
    "wide_focus": lambda seed: scanners.scan(scanners.wide_focus, seed),
    "photograph": lambda seed: photograph(("Image_13R", "Image_14R")[seed]),
}
CASES = (*accuracy.TWO_PHOTON, "octa", *SIMULATED)


def scans_of(case):
    """The scan to teach with and any other from its scanner, each with its truth, and their voxel size."""
    if case in SIMULATED:
        return SIMULATED[case](0), SIMULATED[case](1), None
    return (
        accuracy.labelled("octa" if case == "octa" else "two_photon", case),
        None,
        accuracy.TWO_PHOTON.get(case),
    )


def dab(corrections, where, truth, rng):
    for _ in range(DABS):
        *z, y, x = np.unravel_index(rng.choice(np.flatnonzero(where & (corrections == 0))), truth.shape)
        square = (*z, slice(max(y - 4, 0), y + 5), slice(max(x - 4, 0), x + 5))
        corrections[square] = 2 - truth[square]


def forest_f1(scan, corrections, truth, away, rng):
    image = scan.image()[..., 1] if isinstance(scan, vg.Scan) else scan
    features = multiscale_basic_features(image.astype(np.float32), sigma_min=1, sigma_max=8, workers=1)
    forest = RandomForestClassifier(100, random_state=0)
    forest.fit(features[corrections > 0], corrections[corrections > 0] == 1)
    scored = np.unravel_index(rng.choice(np.flatnonzero(away), SCORED), truth.shape)
    return f1(forest.predict(features[scored]), truth[scored])


def first_answer_seconds(result, corrections, folder):
    """As in the window: the acquisition is known, and one whole slice is in view."""
    settings = Settings(**asdict(result.acquisition)) if result.acquisition else Settings()
    middle = len(corrections) // 2
    view = np.s_[middle : middle + 1, :, :] if corrections.ndim == 3 else None

    def show(model):
        yield from segmenting(
            result.scan, None, Settings(**asdict(settings) | {"model": model}), region=view, draft=True
        )
        yield Progress("shown", 0)

    began = time.perf_counter()
    work = teaching([example_of(result.scan, corrections, settings)], folder / "draft", show_draft=show)
    next(step for step in work if step.stage == "shown")
    return time.perf_counter() - began


def agreeing(mask, truth, rng):
    corrections = np.zeros(mask.shape, np.uint8)
    for _ in range(2):
        dab(corrections, mask, mask, rng)
    return corrections


def errors_only(mask, truth, rng):
    corrections = np.zeros(mask.shape, np.uint8)
    for _ in range(2):
        dab(corrections, mask != truth, truth, rng)
    return corrections * (mask != truth)


def three_slices(mask, truth, rng):
    label, fullest = np.zeros_like(truth), np.argsort(truth.reshape(len(truth), -1).sum(1))[len(truth) // 2 :]
    chosen = rng.choice(fullest, 3, replace=False)
    label[chosen] = truth[chosen]
    return label if label.ndim == 3 else truth


WAYS = {"errors only": errors_only, "three slices": three_slices, "whole label": lambda _, truth, __: truth}


def score(case, options, folder):
    (scan, truth), other, size = scans_of(case)
    rng, model = np.random.default_rng(options.seed), None
    first = vg.analyze(scan, size)
    corrections, mask = np.zeros(truth.shape, np.uint8), first.mask
    for _ in range(2):
        dab(corrections, mask != truth, truth, rng)
        if model is None:
            wait = first_answer_seconds(first, corrections, folder)
        model = vg.teach(
            [(scan, corrections)], folder / case, seconds=options.seconds, model=model, voxel_size=size
        )
        mask = vg.segment(scan, size, model=model) > 0.5
    away = ~ndimage.maximum_filter(corrections > 0, (3, 9, 9)[-truth.ndim :])
    before, after = (f1(each & away, truth & away) for each in (first.mask, mask))
    change = (1 - after) / (1 - before) - 1
    forest = forest_f1(scan, corrections, truth, away, rng)
    line = f"{case}: F1 {before:.3f} → {after:.3f}, error {change:+.0%}, forest {forest:.3f}"
    line += f", first answer {wait:.1f} s"

    def taught(marks):
        return vg.teach([(scan, marks)], folder / "more", seconds=options.seconds, voxel_size=size)

    def other_f1(model):
        return f1(vg.segment(other[0], size, model=model) > 0.5, other[1])

    if other:
        line += f", another scan {other_f1(None):.3f} → {other_f1(model):.3f}"
    agreed = vg.segment(scan, size, model=taught(agreeing(first.mask, truth, rng))) > 0.5
    line += f", agreeing dabs change {1 - f1(agreed, first.mask):.3f}"
    for name, way in WAYS.items() if options.more and other else ():
        line += f", {name} {other_f1(taught(way(first.mask, truth, rng))):.3f}"
    print(line, flush=True)
    return change


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--more", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["VANGAN_HOME"] = folder
        changes = [score(case, options, Path(folder)) for case in options.cases]
    print(f"Mean change in 1 − F1: {np.mean(changes):+.0%}")


if __name__ == "__main__":
    main()
