"""Whether the exported numbers are the tissue's, with default settings.

VANGAN_DATA=... python benchmarks/tissue.py [CHECK ...] [--model FILE]
"""

import argparse
from functools import partial

import numpy as np
import phantoms
from accuracy import DATA, agreement, labelled
from scipy import ndimage

import napari_vangan as vg
from napari_vangan import synth
from napari_vangan.pipeline.scores import f1

FRACTION = "volume_fraction_percent"
TISSUE = {"skin_light": (12, 108), "skin_dark": (12, 108), "tumour": (20, 40)}  # voxel and epidermis, in µm


def report(name, analyze, scan, truth, size, surface, thickness):
    """`surface` and `thickness` are in voxels."""
    result, line = analyze(scan, size), "no skin found"
    if result.skin is not None:
        summary, z = result.summary, np.arange(len(scan))[:, None, None]
        dermis = z > surface + thickness
        wetter = analyze(np.concatenate([scan[:4], scan[3::-1]] * 5 + [scan]), size).summary
        line = (
            f"surface off by {np.abs(result.skin.surface_um / size - surface).mean():.1f}, "
            f"epidermis by {summary['epidermis_thickness_um'] / size - thickness:+.1f} voxels; "
            f"dermal fraction {summary['dermal_' + FRACTION] / 100 / truth[dermis].mean() - 1:+.0%}; "
            f"under 40 more slices {wetter[FRACTION] / summary[FRACTION] - 1:+.1%}"
        )
    print(f"{name}: {agreement(result.mask, truth, size)}; {line}; {result.quality.verdict}", flush=True)


def tissue(analyze):
    for name, (size, epidermis) in TISSUE.items():
        surface = np.loadtxt(DATA / "tissue" / f"{name}_surface.csv", delimiter=",") / size
        report(name, analyze, *labelled("tissue", name), size, surface, epidermis / size)


def held_out(analyze):
    for seed in (0, 1):
        for kind, melanin in (("skin", 0.6), ("skin", 4), ("tumour", 0.4)):
            scan, truth, surface, base = phantoms.scan(kind, melanin, seed)
            name = f"{kind} {seed}, melanin {melanin}"
            report(name, analyze, scan, truth, phantoms.VOXEL_UM, surface, np.mean(base - surface))


def blurred(mask, rng):
    return ndimage.gaussian_filter(mask.astype(np.float32), 1) + rng.normal(0, 0.07, mask.shape)


def dense(analyze):
    rng, errors = np.random.default_rng(0), []
    beds = [
        synth.grow((64, 96, 96), synth.Vessels("strings", (6, 6), f, touching=True), 0).mask
        for f in (0.03, 0.11, 0.35)
    ]
    for scan, truth in [*((blurred(bed, rng), bed) for bed in beds), labelled("cases", "dense")]:
        errors.append(f"{analyze(scan).mask.mean():.1%} for {truth.mean():.1%}")
    print("Beds:", "; ".join(errors))
    scan, truth = labelled("cases", "organ")
    print(f"A vessel in a bright organ: F1 {f1(analyze(scan).mask, truth):.2f}")


def storage(analyze):
    for folder, name in (
        ("tissue", "skin_dark"),
        ("tissue", "tumour"),
        ("phantoms", "rsom_planar"),
        ("phantoms", "pact_bowl"),
    ):
        scan = labelled(folder, name)[0].astype(np.float32)
        first = analyze(scan, 20)
        changes = {
            "upside down": lambda a: a[::-1],
            "x, y, z": np.transpose,
            "y, z, x": lambda a: a.swapaxes(0, 1),
        }
        dice = {key: f1(analyze(turn(scan)).mask, turn(first.mask)) for key, turn in changes.items()}
        dice["inverted"] = f1(analyze(scan.max() - scan).mask, first.mask)
        line = ", ".join(f"{key} {value:.3f}" for key, value in dice.items())
        crop = scan[:, 24:120, 24:120]
        first = analyze(crop, 20)
        for factor in (2, 3):
            finer = analyze(ndimage.zoom(crop, factor, order=1, grid_mode=True, mode="nearest"), 20 / factor)
            back = ndimage.zoom(finer.probability, 1 / factor, order=1, grid_mode=True, mode="nearest") > 0.5
            wider = finer.summary["mean_diameter_um"] / first.summary["mean_diameter_um"] - 1
            line += f"; {factor} times finer {f1(back, first.mask):.3f}, diameter {wider:+.0%}"
        print(f"Dice with the first mask, {name}: {line}", flush=True)


def bead(analyze):
    changes = []
    for folder, name in (("tissue", "tumour"), ("phantoms", "rsom_planar"), ("phantoms", "pact_bowl")):
        scan = labelled(folder, name)[0].astype(np.float32)
        away = np.linalg.norm(np.indices(scan.shape) - np.array([30, 30, 30])[:, None, None, None], axis=0)
        beaded = scan + ndimage.gaussian_filter((away < 9) * 30 * np.percentile(scan, 99.9), 1)
        changes.append(
            f"{analyze(beaded).mask[away > 30].sum() / analyze(scan).mask[away > 30].sum() - 1:+.1%}"
        )
    print("Volume away from a bead 30 times as bright:", ", ".join(changes))


def one_vessel(analyze):
    z, y, x = np.ogrid[:96, :320, :320]
    scan = blurred((np.hypot(z - 48, y - 160) <= 3) & (abs(x - 160) < 50), np.random.default_rng(0))
    widths = [analyze(part, 20).summary["mean_diameter_um"] for part in (scan, scan[24:72, 136:184, 96:224])]
    print("One vessel of 120 µm, in a large scan and in a crop: {:.0f} and {:.0f} µm".format(*widths))


def slabs(analyze):
    rng, worst = np.random.default_rng(0), 0
    for axis in range(3):
        for grain in (0, 1, 2.5):
            noise = ndimage.gaussian_filter(rng.normal(size=(128, 128, 128)), grain).take(range(60, 64), axis)
            worst = max(worst, *(analyze(scan).mask.mean() for scan in (noise, np.abs(noise))))
    print(f"Noise 4 voxels thick, worst: {worst:.3%} vessel")


CHECKS = {check.__name__: check for check in (tissue, held_out, dense, storage, bead, one_vessel, slabs)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=CHECKS, help=", ".join(CHECKS))
    parser.add_argument("--model")
    options = parser.parse_args()
    for check in options.checks:
        CHECKS[check](partial(vg.analyze, model=options.model))
