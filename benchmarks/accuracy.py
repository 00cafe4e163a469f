"""Accuracy of a 3D model beside Otsu's threshold, a vesselness filter and a random forest.

VANGAN_DATA=... python benchmarks/accuracy.py [--model FILE] [--pictures DIR] [--no-baselines]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import scanners
from matplotlib.figure import Figure
from scipy import ndimage
from skimage import feature, filters

import napari_vangan as vg
from napari_vangan import synth
from napari_vangan.pipeline.scores import f1, scores

DATA = Path(os.environ["VANGAN_DATA"])
TWO_PHOTON = {
    "burgess2014_tgMouse": (5, 0.994, 0.994),
    "burgess2014_lowerRes_hiSNR": (5, 1.59, 1.59),
    "santos2015_lowContrastVessels": (5, 1, 1),
}


def labelled(folder, name):
    return vg.read(DATA / folder / f"{name}.tif").data, vg.read(DATA / folder / f"{name}_truth.tif").data > 0


def agreement(mask, truth, size):
    """Overlap, and the numbers that users export, beside the true mask's."""
    overlap, (found, true) = (
        scores(mask, truth),
        (vg.measure(each, size or 20).summary for each in (mask, truth)),
    )
    return (
        f"F1 {overlap['f1']:.3f}, clDice {overlap['cldice']:.3f}, "
        + ", ".join(f"{key} {found[key]} for {true[key]}" for key in ("components", "loops"))
        + f", length {found['total_length_um'] / true['total_length_um'] - 1:+.1%}"
        + f", volume {mask.sum() / truth.sum() - 1:+.1%}"
    )


def cases():
    """Name, modality, and a list of (scan, truth, voxel size)."""
    for name in ("rsom_planar", "rsom_envelope", "rsom_skin", "pact_bowl"):
        yield name, name[:4], [(*labelled("phantoms", name), None)]
    for scanner in (scanners.hard_planar, scanners.wide_focus):
        yield scanner.__name__, "rsom", [(*scanners.scan(scanner, seed), None) for seed in range(3)]
    yield (
        "two_photon",
        "microscopy",
        [(*labelled("two_photon", name), size) for name, size in TWO_PHOTON.items()],
    )


def scaled(scan):
    scan = scan.astype(np.float32) - np.median(scan)
    return scan / np.percentile(scan, 99.9)


def otsu(scan):
    return scan > filters.threshold_otsu(scan.ravel())


def vesselness(scan):
    return otsu(filters.sato(scaled(scan), sigmas=(1.5, 3, 6), black_ridges=False))


def forest(modality):
    """Trained on four labelled scans from the typical simulated scanner of the modality."""
    from sklearn.ensemble import RandomForestClassifier

    def features(scan):
        found = feature.multiscale_basic_features(scaled(scan), sigma_min=1, sigma_max=8, texture=False)
        below = [np.roll(found[..., 2], shift, axis=0) for shift in (3, 6, 12)]  # top-lit vessels need these
        return np.concatenate([found, np.stack(below, -1)], -1).reshape(scan.size, -1)

    samples = [synth.sample(modality, (64, 96, 96), seed, fraction=0.06) for seed in range(4)]
    model = RandomForestClassifier(30, max_depth=12, n_jobs=-1, random_state=0).fit(
        np.concatenate([features(sample.scan)[::29] for sample in samples]),
        np.concatenate([sample.mask.ravel()[::29] for sample in samples]),
    )
    return lambda scan: model.predict(features(scan)).reshape(scan.shape)


def picture(rows, path):
    """A row per case: the scan and each mask, from above and in one cross-section."""
    columns = max(len(row) for row in rows.values())
    figure = Figure(figsize=(1.5 * columns, 2.3 * len(rows)), layout="constrained")
    axes = figure.subplots(2 * len(rows), columns, height_ratios=[1, 0.6] * len(rows), squeeze=False)
    for index, (name, row) in enumerate(rows.items()):
        line = row.get("truth", row["VAN-GAN"]).sum(axis=(0, 2)).argmax()
        for column, (title, volume) in enumerate(row.items()):
            above = volume.max(axis=0) if title == "scan" else np.sqrt(volume.sum(axis=0))
            axes[2 * index, column].imshow(above, cmap="gray")
            axes[2 * index, column].set_title(name if title == "scan" else title, fontsize=8)
            axes[2 * index + 1, column].imshow(volume[:, line], cmap="gray", aspect="auto")
    for axis in axes.flat:
        axis.axis("off")
    figure.savefig(path, dpi=90, pil_kwargs={"quality": 80})


def compare(segment, baselines, pictures):
    forests = {modality: forest(modality) for modality in ("rsom", "pact", "microscopy") if baselines}
    rows = {}
    slab = vg.read(DATA / "pact" / "human_vessel.tif").data
    for name, modality, scans in [*cases(), ("human_vessel", "pact", [(slab, None, None)])]:
        others = {"Otsu": otsu, "vesselness": vesselness, "forest": forests[modality]} if baselines else {}
        results = []
        for scan, truth, size in scans:
            masks = {
                "VAN-GAN": segment(scan, size, "auto"),
                **{key: run(scan) for key, run in others.items()},
            }
            rows.setdefault(name, {"scan": scan, **masks, **({} if truth is None else {"truth": truth})})
            if truth is not None:
                print(f"  {name}: {agreement(masks['VAN-GAN'], truth, size)}")
                results.append([f1(mask, truth) for mask in masks.values()])
        if results:
            means = "  ".join(
                f"{key} {mean:.3f}" for key, mean in zip(masks, np.mean(results, 0), strict=True)
            )
            print(f"F1 {name:14} {means}  each {np.round(results, 3)[:, 0]}")
    if pictures:
        picture({name: rows.pop(name) for name in ("hard_planar", "wide_focus")}, pictures / "accuracy.jpg")
        picture(rows, pictures / "test-data.jpg")  # not ours to publish


def vessel_free(segment):
    rng, worst = np.random.default_rng(0), {}
    for grain in (0, 0.7, 1.5, 3, 6, 12):
        noise = ndimage.gaussian_filter(rng.normal(size=(64, 128, 128)), grain)
        haze = ndimage.gaussian_filter(rng.normal(size=noise.shape), 10)
        for scan in (noise, np.abs(noise), noise / noise.std() + 2 * haze / haze.std()):
            for modality in ("auto", "rsom", "pact", "microscopy"):
                worst[modality] = max(
                    worst.get(modality, (0, 0)), (segment(scan, None, modality).mean(), grain)
                )
    print("Vessel-free, worst:", ", ".join(f"{m} {100 * s:.3f}% (grain {g})" for m, (s, g) in worst.items()))


def invariance(segment):
    rng, worst = np.random.default_rng(0), {}
    for name in ("rsom_planar", "rsom_envelope", "rsom_skin", "pact_bowl"):
        scan, modality = labelled("phantoms", name)[0], "auto"
        first = segment(scan, None, modality)
        hot = np.where(rng.random(scan.shape) < 1e-4, 50 * scan.max(), scan)
        fine = ndimage.zoom(scan, (5, 1, 1), order=1, grid_mode=True, mode="nearest")
        crop = np.s_[:, 19:111, 7:102]
        for change, mask, reference in (
            (
                "gain, offset, type",
                segment(((scan - scan.min()) * 37 + 900).astype("u2"), None, modality),
                first,
            ),
            ("hot voxels", segment(hot, None, modality), first),
            ("cropped", segment(scan[crop], None, modality), first[crop]),
            ("zero-framed", segment(np.pad(scan, 21), None, modality), np.pad(first, 21)),
            ("4 µm in depth", segment(fine, (4, 20, 20), modality)[2::5], first),
            ("tiled", segment(scan, None, modality, tile_voxels=96**3), first),
        ):
            worst[change] = min(worst.get(change, 1), f1(mask, reference))
    print("Dice with the first mask, worst:", "; ".join(f"{key} {dice:.3f}" for key, dice in worst.items()))


def strings(segment):
    for radius in (3, 5, 8):
        scan, truths = scanners.strings(radius, radius)
        mask, report = segment(scan, None, "rsom"), []
        for truth in truths:
            near = mask & ndimage.maximum_filter(truth, 17)
            sections = [
                np.argwhere(near[..., x]).std(axis=0) for x in range(16, 112) if near[..., x].sum() > 2
            ]
            height, width = np.mean(sections, axis=0) if sections else (0, 1)
            report.append(f"volume {near.sum() / truth.sum() - 1:+.0%}, height/width {height / width:.2f}")
        print(f"Strings of radius {radius} at 0.5, 1, 2 mm:", "; ".join(report))


def widest(segment):
    for modality in ("rsom", "pact", "microscopy"):
        results = []
        for diameter in (2, 40, 80):
            shape = (128, 192, 192) if diameter > 2 else (64, 96, 96)
            fraction = 0.1 if diameter > 2 else 0.004
            sample = synth.sample(
                modality, shape, 1, diameter=(diameter, diameter), fraction=fraction, flatness=0.8
            )
            results.append(f"{diameter}: {f1(segment(sample.scan, None, modality), sample.mask):.2f}")
        print(f"F1 by diameter, typical {modality} scanner:", ", ".join(results))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--pictures", type=Path)
    parser.add_argument("--no-baselines", action="store_true")
    options = parser.parse_args()

    def segment(scan, size, modality, **more):
        return vg.segment(scan, size, modality=modality, model=options.model, **more) > 0.5

    compare(segment, not options.no_baselines, options.pictures)
    for check in (vessel_free, invariance, strings, widest):
        check(segment)


if __name__ == "__main__":
    main()
