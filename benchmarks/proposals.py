"""How many of Next's proposals are right, and how much of the error in counts they remove.

python benchmarks/proposals.py --fit [--model FILE]    refit the rules on the project's simulator
python benchmarks/proposals.py [--model FILE]          score on other scans from it, and with VANGAN_DATA
                                                       set, on skin and a tumour from another simulator
"""

import argparse
import os
import time
from collections import defaultdict

import numpy as np
from fitting import fit_rule
from quality_scans import Case, labelled, noisy
from scipy import ndimage

import napari_vangan as vg
from napari_vangan import proofreading, synth
from napari_vangan.progress import finish
from napari_vangan.proofreading.patch import label
from napari_vangan.proofreading.proposals import mend
from napari_vangan.proofreading.suspects import Survey

FIRST = 20
NEARBY = 12  # voxels
COUNTS = ("components", "loops")


def simulated(seeds):
    """Skin and tumours, with and without a fine plexus, by typical and random scanners."""
    for seed in seeds:
        rng, kind = np.random.default_rng(seed), ("skin", "tumour")[seed % 2]
        vessels = {"plexus": 0, "papillae": 0, "loops": 0.5, "diameter": (3, 10)} if seed % 4 > 1 else {}
        melanin = rng.choice([0.3, 1, 3]) if kind == "skin" else None
        sample = synth.sample(kind, (80, 144, 144), seed, melanin=melanin, fraction=0.025, **vessels)
        scan = synth.simulate(sample.network, synth.skin_scanner(rng), rng) if seed % 3 == 0 else sample.scan
        if seed % 5 == 0:  # clutter, which the model has not met, gives stray pieces
            scan = noisy(scan, 0.05, rng, rng.uniform(1, 2, 3))
        yield Case(f"{kind} {seed}", scan, sample.mask, sample.voxel_size)


def segmented(cases, model):
    for case in cases:
        probability = vg.segment(case.scan, case.voxel_size, model=model)
        yield case, probability, probability > 0.5


def fit(model):
    rows = defaultdict(list)
    for case, probability, mask in segmented(simulated(range(1000, 1040)), model):
        measured, near = vg.measure(mask, case.voxel_size), ndimage.maximum_filter(case.truth, 3)
        for survey in (Survey(mask, measured, given) for given in (probability, None) if mask.any()):
            for suspect in (*survey.gaps(), *survey.strays(), *survey.contacts()):
                if suspect.kind != "contact":  # its centreline will do, and is far quicker than its mend
                    index = np.clip(np.rint(suspect.positions), 0, np.array(mask.shape) - 1).astype(int).T
                elif edit := mend(survey, suspect, []):
                    index = edit.index
                else:
                    continue
                wrong = is_mistake(suspect.kind, tuple(index), mask, case.truth, near, share=0.75)
                rows[suspect.rule].append((suspect.evidence, wrong))
    for rule, found in rows.items():
        fit_rule(rule, *zip(*found, strict=True), ridge=1)


def is_mistake(kind, index, mask, truth, near, share=0.5):
    """A gap lies mostly `near` the true vessels (within a voxel), and a stray mostly outside them.

    A contact is false if the true vessels on its two sides are not connected close by, or if it is a second
    way between them that lies mostly outside the true vessels.
    """
    if kind == "gap":
        return near[index].mean() > share
    if kind == "stray":
        return truth[index].mean() < 1 - share
    box = tuple(slice(max(along.min() - NEARBY, 0), along.max() + NEARBY + 1) for along in index)
    cut = np.zeros_like(mask[box])
    cut[tuple(along - side.start for along, side in zip(index, box, strict=True))] = True
    sides, vessels, middle = label(mask[box] & ~cut), label(truth[box]), np.argwhere(cut).mean(axis=0)
    reached, beside = set(), ndimage.maximum_filter(cut, 3)
    for side in np.setdiff1d(sides[beside], 0):
        voxels = np.argwhere((sides == side) & (vessels > 0))
        nearest = voxels[np.argsort(np.linalg.norm(voxels - middle, axis=1))[:15]]
        reached.add(np.bincount(vessels[tuple(nearest.T)], minlength=1).argmax())
    spare = len(np.setdiff1d(sides[beside], 0)) == 1 and truth[index].mean() < 0.5
    return spare or len(reached) > 1 or reached == {0}


def counts(mask, voxel_size):
    summary = vg.measure(mask, voxel_size).summary
    return np.array([summary[key] for key in COUNTS])


def score(cases, model):
    errors, tally = np.zeros(2, int), defaultdict(list)
    for case, probability, mask in segmented(cases, model):
        size = case.voxel_size
        before, true, measured = counts(mask, size), counts(case.truth, size), vg.measure(mask, size)
        started = time.process_time()
        work = proofreading.proposing(mask, measured, image=case.scan, probability=probability, limit=FIRST)
        proposals, seconds = finish(work), time.process_time() - started
        near = ndimage.maximum_filter(case.truth, 3)
        right = [is_mistake(each.kind, each.edit.index, mask, case.truth, near) for each in proposals]
        for proposal, accepted in zip(proposals, right, strict=True):
            tally[proposal.kind].append(accepted)
            if accepted:
                mask[proposal.edit.index] = proposal.edit.values == proofreading.VESSEL
        after = counts(mask, size)
        errors += np.abs([before - true, after - true]).sum(axis=1)
        marks = "".join(
            p.kind[0].upper() if ok else p.kind[0] for p, ok in zip(proposals, right, strict=True)
        )
        print(
            f"{case.name:12} components, loops {before} -> {after}, true {true}; "
            f"{sum(right)} of {len(right)} right ({marks}) in {seconds:.1f} s"
        )
    shares = ", ".join(f"{kind} {sum(found)} of {len(found)}" for kind, found in tally.items())
    print(f"Error {errors[0]} -> {errors[1]} ({1 - errors[1] / errors[0]:.0%} removed). Right: {shares}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--model")
    options = parser.parse_args()
    if options.fit:
        return fit(options.model)
    score(simulated(range(2000, 2012)), options.model)
    if "VANGAN_DATA" in os.environ:
        score([labelled("tissue", name) for name in ("skin_light", "skin_dark", "tumour")], options.model)


if __name__ == "__main__":
    main()
