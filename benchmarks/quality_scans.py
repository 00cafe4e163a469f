"""Labelled scans from good to hopeless: one set to fit the quality score on, and another to score it on."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import scanners
from PIL import Image
from scipy import ndimage

import napari_vangan as vg
from napari_vangan import synth

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.proofreading.cases import NOT_VESSELS, not_vessels

SHAPE = (80, 128, 128)
TWO_PHOTON = {
    "burgess2014_tgMouse": (5, 0.994, 0.994),
    "burgess2014_lowerRes_hiSNR": (5, 1.59, 1.59),
    "santos2015_lowContrastVessels": (5, 1, 1),
}


@dataclass
class Case:
    name: str
    scan: np.ndarray
    truth: np.ndarray
    voxel_size: tuple | None = None
    settings: dict = field(default_factory=dict)


def noisy(scan, amount, rng, grain=0):
    """With noise of `amount` times the level of the bright vessels."""
    noise = ndimage.gaussian_filter(rng.standard_normal(scan.shape, "f4"), grain)
    return scan + noise * (amount * (np.percentile(scan, 99.9) - np.median(scan)) / noise.std())


def spoiled(scan, rng):
    """With one fault, of any strength, that the model's training did not have in that form."""
    fault, strength = (
        rng.choice(["none", "noise", "noise", "grain", "blur", "fading", "jitter"]),
        rng.random(),
    )
    if fault == "noise":
        scan = noisy(scan, 0.1 + 1.2 * strength**2, rng)
    elif fault == "grain":
        scan = noisy(scan, 0.04 + 0.35 * strength**2, rng, rng.uniform(0.8, 2.5, scan.ndim))
    elif fault == "blur":
        scan = noisy(
            ndimage.gaussian_filter(scan, (1 + 4 * strength) * rng.uniform(0.4, 1, scan.ndim)), 0.03, rng
        )
    elif fault == "fading":
        fading = np.exp(-np.linspace(0, 1 + 5 * strength, len(scan), dtype="f4"))
        scan = noisy(((scan - np.median(scan)).T * fading).T, 0.05, rng)
    elif fault == "jitter":
        shifts = np.rint(rng.normal(0, 0.5 + 3 * strength, scan.shape[1])).astype(int)
        scan = np.stack([np.roll(scan[:, y], shift, 0) for y, shift in enumerate(shifts)], 1)
    return fault, scan.astype("f4")


def without_vessels(seeds, shape=SHAPE):
    for seed in seeds:
        for kind in (
            NOT_VESSELS[:3] if len(shape) == 3 else NOT_VESSELS[:2]
        ):  # in a picture, a sheet is a line
            bodies = ndimage.gaussian_filter(not_vessels(kind, seed, shape).astype("f4"), 1 + seed % 2)
            yield Case(kind, noisy(bodies, 0.04, np.random.default_rng(seed)), np.zeros(shape, bool))


def stacks_to_fit(count=120):
    """The project's own simulator, with typical and random scanners."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        kind = list(synth.SCANNERS)[seed % len(synth.SCANNERS)]
        sample = synth.sample(kind, SHAPE, 500 + seed, fraction=rng.uniform(0.01, 0.06))
        scan = sample.scan
        if kind in ("rsom", "pact", "microscopy") and rng.random() < 0.7:
            scan = synth.simulate(sample.network, synth.random_scanner(kind, rng), rng)
        fault, scan = spoiled(scan, rng)
        mistake = [{"depth": "-z"}, {"depth": "+x"}, {"scale": 4}, {"modality": "pact"}, *[{}] * 30][
            rng.integers(34)
        ]
        yield Case(f"{kind}, {fault} {mistake or ''}", scan, sample.mask, None, mistake)
    yield from without_vessels([0, 1])


def labelled(folder, name, voxel_size=None):
    scan, truth = (
        vg.read(Path(os.environ["VANGAN_DATA"], folder, f"{name}{end}.tif")) for end in ("", "_truth")
    )
    return Case(name, np.asarray(scan.data, "f4"), np.asarray(truth.data) > 0, voxel_size or scan.voxel_size)


def stacks_to_score():
    """Two other simulators and real stacks, as they are and drowned in noise."""
    rng = np.random.default_rng(0)
    kinds = "planar hard_planar wide_focus interference grating_lobes lit_from_below decibels backlash"
    for seed, kind in enumerate([*kinds.split(), "ring_down", "linear_array"]):
        scan, truth = scanners.scan(getattr(scanners, kind), seed)
        yield Case(kind, scan, truth)
        amount = (0.15, 0.4, 1)[seed % 3]
        yield Case(f"{kind}, noise {amount}", noisy(scan, amount, rng), truth)
    given = [("phantoms", name) for name in ("rsom_planar", "rsom_envelope", "rsom_skin", "pact_bowl")]
    given += [("tissue", name) for name in ("skin_light", "skin_dark", "tumour")]
    given += [("cases", "dense"), ("cases", "organ"), ("octa", "octa")]
    for index, source in enumerate([*given, *(("two_photon", *item) for item in TWO_PHOTON.items())]):
        yield (case := labelled(*source))
        amount = (0.5, 0.12, 1.2)[index % 3]
        yield Case(f"{case.name}, noise {amount}", noisy(case.scan, amount, rng), case.truth, case.voxel_size)
    for name, mistake in (("rsom_planar", {"depth": "-z"}), ("rsom_envelope", {"modality": "microscopy"})):
        case = labelled("phantoms", name)
        yield Case(f"{name} {mistake}", case.scan, case.truth, case.voxel_size, mistake)


def photographs(folder, count, width):
    """Fundus photographs, each spoiled in one way or left as it is."""
    paths = sorted(Path(os.environ["VANGAN_DATA"], "retina", folder).glob("*.jpg"))
    for seed in range(count):
        path, rng = paths[seed % len(paths)], np.random.default_rng(seed)
        photograph, label = Image.open(path), Image.open(path.with_name(f"{path.stem}_truth.png"))
        size = width, round(width * photograph.height / photograph.width)
        colours = np.array(photograph.resize(size, Image.Resampling.BOX), "f4")
        truth = np.array(label.convert("L").resize(size, Image.Resampling.BOX)) > 127
        seen, green, fault = colours.max(axis=-1) > 25, colours[..., 1], "none"
        if seed % 3:
            fault, changed = spoiled(np.where(seen, -green, -np.median(green[seen])), rng)
            change = (np.median(changed) - changed) - (green - np.median(green[seen]))
            colours = np.where(seen[..., None], np.maximum(colours + change[..., None], 26), colours)
        yield Case(f"{path.stem}, {fault}", vg.Scan(colours, "YXS"), truth)


def pictures_to_fit():
    yield from photographs("hrf", 42, 640)
    yield from without_vessels([0, 1], (256, 256))


def pictures_to_score():
    """Other photographs, and stacks seen from above."""
    yield from photographs("chase_db1", 24, 600)
    for name in ("rsom_planar", "rsom_envelope", "rsom_skin", "pact_bowl"):
        case = labelled("phantoms", name)
        yield Case(f"{name} from above", case.scan.max(axis=0), case.truth.any(axis=0))
