"""How well the quality score follows the true F1, and how often a metric's range holds the truth.

VANGAN_DATA=... python benchmarks/quality.py --fit [--model FILE]    refit the rule for stacks
VANGAN_DATA=... python benchmarks/quality.py [--model FILE]          score it on other scans
Add --pictures for the rule for 2D pictures, or --ranges to check the ranges as well.
"""

import argparse
import time
from collections import Counter, defaultdict

import numpy as np
import quality_scans
from fitting import fit_rule
from scipy.stats import spearmanr

import napari_vangan as vg
from napari_vangan import inference, morphometry, proofreading
from napari_vangan.pipeline.scores import f1
from napari_vangan.progress import finish
from napari_vangan.proofreading import quality
from napari_vangan.settings import Settings


def segmented(case, model):
    return finish(inference.segmenting(case.scan, case.voxel_size, Settings(model=model, **case.settings)))


def fit(rule, cases, model):
    evidence, true = [], []
    for case in cases:
        found = segmented(case, model)
        if (mask := found.probability > 0.5).any():
            evidence.append(quality.evidence(mask, found, case.scan, quality.shapes(mask, case.voxel_size)))
            true.append(f1(mask, case.truth))
    expected = fit_rule(rule, evidence, true, ridge=0.02)
    print(f"Rank correlation {spearmanr(expected, true)[0]:.2f}, error {np.std(expected - true):.2f}")


def judged(case, model):
    segmentation = segmented(case, model)
    mask, started = segmentation.probability > 0.5, time.process_time()
    found = finish(proofreading.assessing(mask, case.voxel_size, image=case.scan, segmentation=segmentation))
    return segmentation.probability, found, time.process_time() - started


def within_ranges(case, probability):
    """For each headline metric, whether its range holds that of the true mask."""
    size = case.voxel_size or 20

    def summarise(threshold):
        return (yield from morphometry.measuring(probability > threshold, size)).summary

    true, ranges = (
        vg.measure(case.truth, size).summary,
        finish(proofreading.ranging(0.5, summarise, finish(summarise(0.5)))),
    )
    return {key: low <= true[key] <= high for key, (low, high) in ranges.items()}


def score(cases, model, ranges):
    rows, held = [], defaultdict(list)
    for case in cases:
        probability, found, seconds = judged(case, model)
        rows.append((f1(probability > 0.5, case.truth), found.score, found.verdict == "good"))
        print(f"{case.name:48} F1 {rows[-1][0]:.2f}  {found!s:12} {seconds:.2f} s")
        if ranges and found.verdict == "good":
            for key, inside in within_ranges(case, probability).items():
                held[key].append(inside)
    true, scores, good = map(np.array, zip(*rows, strict=True))
    print(f"{len(true)} scans: rank correlation {spearmanr(scores, true)[0]:.2f}", end=", ")
    print(
        f"{spearmanr(scores[scores > 0], true[scores > 0])[0]:.2f} over the {(scores > 0).sum()} above 0",
        end=", ",
    )
    print(f"median error {np.median(np.abs(scores - true)):.2f}")
    print(f"Under F1 0.6 and called good: {good[true < 0.6].sum()} of {(true < 0.6).sum()}")
    print(f"Over F1 0.88 and doubted: {(~good[true > 0.88]).sum()} of {(true > 0.88).sum()}")
    for key, inside in held.items():
        print(f"The range of {key} holds the truth in {sum(inside)} of {len(inside)} good masks")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for flag in ("--fit", "--pictures", "--ranges"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("--model")
    options = parser.parse_args()
    rule = "picture" if options.pictures else "stack"
    if options.fit:
        return fit(rule, getattr(quality_scans, f"{rule}s_to_fit")(), options.model)
    score(getattr(quality_scans, f"{rule}s_to_score")(), options.model, options.ranges)
    others = quality_scans.without_vessels([2, 3, 4], (256, 256) if options.pictures else quality_scans.SHAPE)
    print(
        "Blobs, nuclei and sheets:", dict(Counter(judged(case, options.model)[1].verdict for case in others))
    )


if __name__ == "__main__":
    main()
