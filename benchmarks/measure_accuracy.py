"""Errors of `measure` on vessels whose true shape is known.

python benchmarks/measure_accuracy.py [--radii R...] [--seed N]   drawn vessels and networks, and rough walls
python benchmarks/measure_accuracy.py --chain [--model FILE]      simulated scan, segment, measure

With VANGAN_DATA set, the first also checks the real mask.
"""

import argparse
import os
import sys
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd

import napari_vangan as vg
from napari_vangan import synth

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.morphometry import cases, drawn

MODALITIES = ("rsom", "pact", "microscopy")  # of the simulated scanners, those that image vessels alone
VOXEL_SIZES = (drawn.CUBES, drawn.FINE_Z)


def show(title, rows):
    print(f"\n{title}\n")
    for row in [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def worst(errors):
    return f"{max(errors, key=abs):+.1f}%"


def single_vessels(radii, seed):
    table = pd.DataFrame(
        {"kind": kind, "radius": radius, **cases.errors(kind, tube, size, offset)}
        for number, radius in enumerate(radii)
        for kind, tube in cases.vessels(radius, seed + 3 * number)
        for size, offset in product(VOXEL_SIZES, (0, 0.5))
    )
    keys = ["length", "diameter", "surface", "diameter_as_drawn", "surface_as_drawn"]
    rows = [
        {
            "Vessel": kind,
            **{key.replace("_", " ").capitalize(): worst(group[key]) for key in keys},
            "Counts right": f"{group['exact'].sum()} of {len(group)}",
        }
        for kind, group in table.groupby("kind", sort=False)
    ]
    show("Single vessels: the worst error", rows)
    print(f"\nMean size of the length error: {table['length'].abs().mean():.2f}%")
    over = table[table[["diameter", "surface"]].abs().max(axis=1) > 5]
    print(f"Diameter or surface over 5%: {len(over)} of {len(table)}, radii {sorted(set(over['radius']))}")


def networks(radii, seed):
    results = {}
    for number, (radius, size) in enumerate(product(radii, VOXEL_SIZES)):
        for name, (tubes, expected) in cases.networks(radius).items():
            if name == "lattice" and radius > 8:  # it would take longer than all the rest
                continue
            for posed, offset in ((tubes, 0), (tubes, 0.5), (drawn.turned(tubes, seed + number), 0.25)):
                summary = vg.measure(drawn.draw(posed, size, offset), size).summary
                error = 100 * (summary["total_length_um"] / sum(tube.length for tube in tubes) - 1)
                results.setdefault((name, expected), []).append((cases.counts(summary) == expected, error))
    rows = [
        {
            "Network": name,
            **{key.capitalize(): count for key, count in zip(cases.COUNTS, expected, strict=True)},
            "Counts right": f"{sum(right for right, _ in found)} of {len(found)}",
            "Worst length": worst([error for _, error in found]),
        }
        for (name, expected), found in results.items()
    ]
    show("Networks", rows)


def rough_walls(seed):
    rows = []
    for height in (0.4, 0.6, 1):
        found = []
        for number, radius in enumerate((3, 3, 6, 6, 10, 10), seed):
            tubes, expected = cases.networks(radius)["T"]
            mask = drawn.roughened(drawn.draw(drawn.turned(tubes, number)), height, number)
            summary = vg.measure(mask, drawn.CUBES).summary
            length = summary["total_length_um"] / sum(tube.length for tube in tubes)
            diameter = summary["mean_diameter_um"] / (2 * tubes[0].radius)
            found.append((cases.counts(summary) == expected, 100 * (length - 1), 100 * (diameter - 1)))
        right, lengths, diameters = zip(*found, strict=True)
        row = {"Roughness (voxels)": height, "Counts right": f"{sum(right)} of {len(right)}"}
        rows.append(row | {"Worst length": worst(lengths), "Worst diameter": worst(diameters)})
    show("A T with a rough wall", rows)


def turned_totals(mask, size):
    turns = islice(cases.turns(mask, size), 0, None, 9)  # one for each order of the axes
    return pd.DataFrame(vg.measure(*turn).summary for turn in turns)[list(cases.TOTALS)]


def worst_change(totals):
    changes = 100 * (totals / totals.iloc[0] - 1).abs().max()
    return f"{changes.max():.1f}% ({changes.idxmax()})" if changes.max() >= 0.05 else "0.0%"


def whole_masks(seed):
    network = synth.grow((48, 96, 128), synth.Vessels(kind="capillaries"), seed)
    masks = {"simulated capillaries": (network.mask, drawn.CUBES)}
    if "VANGAN_DATA" in os.environ:
        for path in sorted(Path(os.environ["VANGAN_DATA"], "masks").glob("*.tif")):
            scan = vg.read(path)
            masks[path.name] = (scan.data > 0, scan.voxel_size)
    rows = []
    for name, (mask, size) in masks.items():
        raw = vg.measure(mask, size, cleanup=False)
        totals = turned_totals(mask, size)
        rows.append(
            {
                "Mask": name,
                "Betti numbers": cases.betti(mask),
                "Clean-up off": cases.counts(raw.summary)[:2],
                "Its skeleton": cases.betti(raw.skeleton),
                "Clean-up on": tuple(totals.loc[0, ["components", "loops"]].astype(int).tolist()),
                "Change on turning": worst_change(totals),
            }
        )
    show("Components and loops, and the totals after flips and quarter turns", rows)

    random = [
        cases.random_mask((20, 24, 28), *choice)
        for choice in product((0.05, 0.2, 0.5, 0.8), (0, 1, 2), range(5))
    ]
    agreed = 0
    for mask, size in zip(random, VOXEL_SIZES * len(random), strict=False):
        raw = vg.measure(mask, size, cleanup=False)
        agreed += cases.counts(raw.summary)[:2] == cases.betti(mask)
    print(f"\nRandom masks whose components and loops are their Betti numbers: {agreed} of {len(random)}")


def chain(model, seed):
    found = {source: [] for source in ("true mask", *MODALITIES)}
    for number, kind in enumerate(2 * ("tree", "tumour", "capillaries"), seed):
        for modality in MODALITIES:
            sample = synth.sample(modality, (64, 192, 192), number, kind=kind, diameter=(4, 14))
            size = sample.voxel_size
            mask = vg.segment(sample.scan, size, modality=modality, model=model) > 0.5
            found[modality].append((vg.measure(mask, size).summary, sample.network.truth(size)))
        found["true mask"].append((vg.measure(sample.mask, size).summary, sample.network.truth(size)))
    sizes = {"Volume": "vessel_volume_mm3", "Length": "total_length_um", "Diameter": "mean_diameter_um"}
    rows = []
    for source, pairs in found.items():
        measured, true = (pd.DataFrame(side) for side in zip(*pairs, strict=True))
        row = {"Mask from": source}
        for title, key in sizes.items():
            errors = 100 * (measured[key] / true[key] - 1)
            row[title] = f"{np.mean(errors):+.1f}% ({worst(errors)})"
        for key in ("components", "loops", "junctions"):
            row[key.capitalize()] = f"{measured[key].sum()} for {true[key].sum()}"
        rows.append(row)
    show(
        "Against the true graph of six networks: the mean (worst) error, and counts found for those true",
        rows,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--radii", type=float, nargs="+", default=[2, 2.5, 3, 4, 6, 9, 15], help="in voxels")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--chain", action="store_true")
    parser.add_argument("--model")
    options = parser.parse_args()
    if options.chain:
        chain(options.model, options.seed)
    else:
        single_vessels(options.radii, options.seed)
        networks(options.radii, options.seed)
        rough_walls(options.seed)
        whole_masks(options.seed)


if __name__ == "__main__":
    main()
