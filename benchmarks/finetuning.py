"""Learning with no labels: fine-tuning on unfamiliar, familiar and real scans, and training from nothing.

    VANGAN_DATA=... python benchmarks/finetuning.py OUT [CASE ...] [--minutes 5] [--seed 0]

The default cases are the faults that were put aside. `design` names the other faults, and `familiar` the
scans that fine-tuning must not harm. Simulated cases are scored on volumes that training never sees, and
files on themselves. Labels serve only for scoring. The case `nothing` starts from random weights, on the
planar scanner, and has four times the minutes.
"""

import argparse
import os
from pathlib import Path

import accuracy
import faults
import numpy as np
import phantoms
import scanners
from tissue import TISSUE

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.pipeline.scores import f1
from napari_vangan.progress import finish
from napari_vangan.training import finetuning
from napari_vangan.training.checkpoints import CHECKPOINT
from napari_vangan.training.scratch import training_unpaired

GROUPS = {
    "put_aside": [fault.__name__ for fault in faults.PUT_ASIDE],
    "design": [fault.__name__ for fault in faults.DESIGN],
    "familiar": ["planar", *TISSUE, "dark_skin", "two_photon"],
}
LEARNED, FROM_NOTHING, SCORED = range(100, 108), range(100, 112), range(3)  # the seeds of simulated scans


def scans_of(case):
    """The (scan, truth, voxel size) to learn from, and those to score."""
    if case == "two_photon":
        return [[(*accuracy.labelled(case, name), size) for name, size in accuracy.TWO_PHOTON.items()]] * 2
    if case in TISSUE:
        return [[(*accuracy.labelled("tissue", case), (TISSUE[case][0],) * 3)]] * 2

    def simulated(seed):
        if case == "dark_skin":
            return *phantoms.scan("skin", 4, seed)[:2], (phantoms.VOXEL_UM,) * 3
        scanner = getattr(faults, case, None) or getattr(scanners, "planar" if case == "nothing" else case)
        return *scanners.scan(scanner, seed), (20, 20, 20)

    return [list(map(simulated, seeds)) for seeds in (FROM_NOTHING if case == "nothing" else LEARNED, SCORED)]


def counts(mask, size):
    summary = vg.measure(mask, size).summary
    return np.array([summary["components"], summary["loops"]])


def score(model, scored):
    """The mean F1, and how far the counts of components and of loops are from the truth's, on average."""
    rows = []
    for scan, truth, size in scored:
        mask = vg.segment(scan, size, model=model) > 0.5
        rows.append([f1(mask, truth), *np.abs(counts(mask, size) - counts(truth, size))])
    return np.mean(rows, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("cases", nargs="*", default=["put_aside"])
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ["VANGAN_HOME"], errors = str(options.out), []
    for case in (case for name in options.cases for case in GROUPS.get(name, [name])):
        (learned, scored), scans = scans_of(case), options.out / case / "scans"
        for index, (scan, _, size) in enumerate(learned):
            io.write_tiff(scans / f"{index}.tif", scan, size)
        out = scans.with_name(f"seed {options.seed}")
        if case == "nothing":
            model = finish(training_unpaired(scans, out, minutes=4 * options.minutes, seed=options.seed))
            print(f"From random weights: F1 {score(model, scored)[0]:.3f}", flush=True)
            continue
        *_, last = finetuning(scans, out, minutes=options.minutes, seed=options.seed)
        before, after = score(None, scored), score(out, scored)
        errors.append((1 - before[0], 1 - after[0]))
        print(
            f"{case}: F1 {before[0]:.3f} → {after[0]:.3f}, error {errors[-1][1] / errors[-1][0] - 1:+.0%}, "
            f"components off by {before[1]:.1f} → {after[1]:.1f}, loops by {before[2]:.1f} → {after[2]:.1f}. "
            f"The checkpoint's F1 is {score(out / CHECKPOINT, scored)[0]:.3f}. {last.detail.note}",
            flush=True,
        )
    if errors:
        before, after = np.mean(errors, axis=0)
        print(f"Mean 1 − F1: {before:.3f} → {after:.3f}, {after / before - 1:+.0%}")


if __name__ == "__main__":
    main()
