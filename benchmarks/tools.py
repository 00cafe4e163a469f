"""Join, Cut and Delete on drawn vessels and on simulated scans, and their time on a large one.

python benchmarks/tools.py [--picture FILE] [--speed]
"""

import argparse
import sys
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import KDTree

import napari_vangan as vg
from napari_vangan import inference, proofreading, synth
from napari_vangan.errors import InputError
from napari_vangan.progress import finish

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.morphometry.drawn import CUBES, FINE_Z
from tests.proofreading import cases

GRIDS = (CUBES, FINE_Z, (20.0, 20.0))


def report(title, values, form=".2f"):
    low, middle, high = np.percentile(values, [0, 50, 100])
    print(f"{title}: median {middle:{form}}, from {low:{form}} to {high:{form}} ({len(values)} cases)")


def components(mask, size):
    return vg.measure(mask, size).summary["components"]


def on_drawn_vessels():
    for course in ("straight", "arc", "detour"):
        blind, shown = [], []
        for seed, (size, radius) in enumerate(product(GRIDS, (2, 3, 6))):
            whole, broken, clicks = cases.gap(course, radius, size, seed)
            for dices, image in ((blind, None), (shown, cases.scan(whole, broken, size, seed))):
                dices.append(
                    cases.added_dice(whole, broken, proofreading.join(broken, *clicks, size, image=image))
                )
        report(f"Join, {course}, with a faint trace in the scan: Dice", shown)
        report(f"Join, {course}, from the mask alone: Dice", blind)

    parted, lost, changed = [], [], []
    branches = ((2, 2, 90), (2, 5, 90), (3, 4, 45), (4, 4, 60))
    for seed, (size, (radius, *parent)) in enumerate(product(GRIDS, branches)):
        mask, trunk, click = cases.branch(radius, *parent, size, seed)
        edit = proofreading.cut(mask, click, size)
        parted.append(components(cases.applied(mask, edit), size) == 2)
        section = np.pi * radius**2 if len(size) == 3 else 2 * radius
        lost.append(edit.removed * np.prod(np.divide(size, 20)) / section)
        left = cases.applied(mask, proofreading.delete(mask, click, size))
        changed.append(np.count_nonzero(left != trunk) / trunk.sum())
    report(f"Cut parts {sum(parted)} of {len(parted)} vessels. Length lost, in voxels", lost, ".1f")
    report("Delete: the parent differs from one drawn alone by", changed, ".1%")

    halves = []
    for seed, (radius, angle) in enumerate(product((2, 3, 5), (90, 45, 30, 15))):
        mask, click = cases.crossing(radius, angle, seed=seed)
        left = cases.applied(mask, proofreading.cut(mask, click))
        halves.append(proofreading.delete(left, np.argwhere(left)[0], network=True).removed / mask.sum())
    report("Cut at a crossing: one vessel's share of the pair", halves, ".1%")


def on_simulated_scans(picture):
    """Join mends 25 voxels cut from the true mask. Delete takes branches from the model's mask."""
    dices, whole_parents, views = [], [], []
    for seed, kind in enumerate(("rsom", "skin", "tumour", "pact")):
        sample = synth.sample(kind, (80, 144, 144), seed)
        measured, voxels = vg.measure(sample.mask, 1), np.argwhere(sample.mask)
        points = np.concatenate(measured.paths)
        owners = np.repeat(np.arange(len(measured.paths)), [len(path) for path in measured.paths])
        nearest = KDTree(points).query(voxels)[1]
        for segment in np.flatnonzero(measured.segments["length_um"] > 45)[:6]:
            path = measured.paths[segment]
            along = np.append(0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1)))
            missing = np.flatnonzero(np.abs(along - along[-1] / 2) < 12.5)
            broken = sample.mask.copy()
            broken[tuple(voxels[np.isin(nearest, np.flatnonzero(owners == segment)[missing])].T)] = False
            edit = proofreading.join(broken, path[missing[0] - 1], path[missing[-1] + 1], image=sample.scan)
            dices.append(cases.added_dice(sample.mask, broken, edit))
        views.append((f"Join, {kind}", broken, edit))

        mask = vg.segment(sample.scan, sample.voxel_size) > 0.5
        measured = vg.measure(mask, 1)
        free = measured.nodes["branches"].to_numpy()[measured.segments[["start_node", "end_node"]] - 1] == 1
        for segment in np.flatnonzero(free.sum(axis=1) == 1)[:8]:
            edit = proofreading.delete_segment(mask, measured, segment + 1)
            after = vg.measure(cases.applied(mask, edit), 1).summary
            whole_parents.append(
                all(after[key] == measured.summary[key] for key in ("components", "loops"))
                and after["segments"] < measured.summary["segments"]
            )
        views.append((f"Delete, {kind}", mask, edit))
    report("Join in simulated scans: Dice", dices)
    print(f"Delete takes a branch and breaks nothing: {sum(whole_parents)} of {len(whole_parents)}")
    if picture:
        draw(views, picture)


def draw(views, path):
    """Each edit from above, in red."""
    figure = Figure(figsize=(14, 7), layout="constrained")
    for axis, (title, mask, edit) in zip(figure.subplots(2, 4).T.flat, views, strict=True):
        box = tuple(slice(max(along.min() - 10, 0), along.max() + 11) for along in edit.index)
        edited = np.zeros_like(mask)
        edited[edit.index] = True
        red, rest = (np.sqrt(part[box].sum(axis=0)) for part in (edited, mask & ~edited))
        axis.imshow(np.dstack([red + rest, rest, rest]) / (red + rest).max())
        axis.set(title=title, xticks=[], yticks=[])
    figure.savefig(path, dpi=90)


def timed(work, *arguments, **options):
    started = time.process_time()
    return work(*arguments, **options), time.process_time() - started


def speed():
    """Processor time on a scan of the paper's size, as a share of segmenting it."""
    sample = synth.sample("tumour", (140, 200, 200))
    vg.segment(sample.scan[:32, :32, :32], 20)
    scan = np.pad(sample.scan, [(0, 0), (0, 400), (0, 400)], "symmetric")
    found, whole = timed(finish, inference.segmenting(scan, 20))
    print(f"Segmenting {scan.shape}: {whole:.1f} s")
    mask, evidence = found.probability > 0.5, {"image": scan, "probability": found.probability}
    measured = vg.measure(mask, 20)
    ends = measured.nodes.loc[measured.nodes["kind"] == "end", ["z_um", "y_um", "x_um"]].to_numpy() / 20
    pairs = sorted(KDTree(ends).query_pairs(30) - KDTree(ends).query_pairs(20))
    middles = [[path[len(path) // 2]] for path in measured.paths if len(path) > 20]
    for title, tool, clicks, options in (
        ("Join", proofreading.join, ends[pairs], evidence),
        ("Cut", proofreading.cut, middles, {}),
        ("Delete", proofreading.delete, middles, {}),
        ("Delete a network", proofreading.delete, middles, {"network": True}),
    ):
        seconds = []
        for points in clicks[:: len(clicks) // 16 + 1]:
            with suppress(InputError):  # such as two ends of one short vessel
                seconds.append(timed(tool, mask, *points, **options)[1])
        report(title, np.array(seconds[1:]) / whole, ".1%")  # the first also imports
    for title, seconds in {
        "Quality": timed(finish, proofreading.assessing(mask, 20, image=scan, segmentation=found))[1],
        "The doubt map": timed(proofreading.doubt_map, found.probability)[1],
        "Fifty proposals": timed(finish, proofreading.proposing(mask, measured, **evidence))[1],
    }.items():
        print(f"{title}: {seconds / whole:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--picture")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    if options.speed:
        speed()
    else:
        on_drawn_vessels()
        on_simulated_scans(options.picture)
