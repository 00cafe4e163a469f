"""Learning with no labels: fine-tuning on unfamiliar, familiar and real scans, and training from nothing.

    VANGAN_DATA=... python benchmarks/finetuning.py OUT [CASE ...] [--minutes 5] [--seeds 0 1 2]

Simulated cases are scored on volumes that training never sees. Labels serve only for scoring.
The case `nothing` starts from random weights, on the planar scanner, and has four times the minutes.
"""

import argparse
import os
from pathlib import Path

import accuracy
import numpy as np
import phantoms
import scanners

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.pipeline.scores import f1
from napari_vangan.progress import finish
from napari_vangan.training.scratch import training_unpaired

ARTEFACTS = (
    "interference",
    "grating_lobes",
    "decibels",
    "wide_focus",
    "backlash",
    "ring_down",
    "linear_array",
)
CASES = (*ARTEFACTS, "planar", "dark_skin", "two_photon", "nothing")


def prepared(case, folder):
    """Write the scans to learn from, and return the modality and the (scan, truth, voxel size) to score."""
    if case == "two_photon":
        scored = [(*accuracy.labelled(case, name), size) for name, size in accuracy.TWO_PHOTON.items()]
        learned = [(scan, size) for scan, _, size in scored]
    elif case == "dark_skin":
        scored = [(*phantoms.scan("skin", 4, seed)[:2], None) for seed in range(3)]
        learned = [(phantoms.scan("skin", 4, seed)[0], (15, 15, 15)) for seed in range(100, 108)]
    else:
        scanner = getattr(scanners, "planar" if case == "nothing" else case)
        scored = [(*scanners.scan(scanner, seed), None) for seed in range(3)]
        learned = [(scanners.scan(scanner, seed)[0], (20, 20, 20)) for seed in range(100, 112)]
    for index, (scan, size) in enumerate(learned):
        if not (folder / f"{index}.tif").exists():
            io.write_tiff(folder / f"{index}.tif", scan, size)
    return "microscopy" if case == "two_photon" else "rsom", scored


def score(model, modality, scored):
    masks = (vg.segment(scan, size, modality=modality, model=model) > 0.5 for scan, _, size in scored)
    return np.mean([f1(mask, truth) for mask, (_, truth, _) in zip(masks, scored, strict=True)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--seeds", type=int, nargs="+", default=(0, 1, 2))
    options = parser.parse_args()
    os.environ["VANGAN_HOME"] = str(options.out)
    for case in options.cases:
        scans = options.out / case / "scans"
        modality, scored = prepared(case, scans)
        if case == "nothing":
            model = finish(training_unpaired(scans, scans.with_name("model"), minutes=4 * options.minutes))
            print(f"From random weights: F1 {score(model, modality, scored):.3f}", flush=True)
            continue
        before, after = score(None, modality, scored), []
        for seed in options.seeds:
            model = vg.finetune(
                scans, scans.with_name(f"seed {seed}"), minutes=options.minutes, modality=modality, seed=seed
            )
            after.append(score(model, modality, scored))
        change = (1 - np.mean(after)) / (1 - before) - 1
        print(
            f"{case}: F1 {before:.3f} → {np.mean(after):.3f} {np.round(after, 3)}, error {change:+.0%}",
            flush=True,
        )


if __name__ == "__main__":
    main()
