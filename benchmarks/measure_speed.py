"""Processor time and peak memory of `measure`, beside the usual recipe or another version. Linux and macOS.

python benchmarks/measure_speed.py [--shape Z Y X] [--seed N] [--against SRC] [--usual]

SRC is the source folder of another version. The usual recipe is that of scikit-image, SciPy and skan.
Each runs in a process of its own, first on a tiny mask so that importing and loading are timed apart.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

VOXEL_SIZE = (20.0, 20.0, 20.0)
REPEATS = 2


def grow(kind, shape, seed, path):
    from napari_vangan import synth

    if kind == "tumour":
        mask = synth.grow(shape, synth.Vessels(kind="tumour", fraction=0.02), seed).mask
    else:  # as many beds, one through another, as fill a fifth of the box
        mask = np.zeros(shape, bool)
        while mask.mean() < 0.19:
            missing = min(0.2 - mask.mean(), 0.1) / (1 - mask.mean())
            mask |= synth.grow(
                shape, synth.Vessels(kind="capillaries", fraction=missing), seed := seed + 1
            ).mask
    np.save(path, mask)
    return mask.mean()


def plain(mask):
    from napari_vangan.morphometry import measure

    return lambda: measure(mask, VOXEL_SIZE)


def with_skin(mask):
    """With a sloping skin near the top, so that hardly any vessel is left out, and two bands."""
    from napari_vangan.morphometry import Skin, measure

    surface = np.tile(np.linspace(0, len(mask) / 30, mask.shape[2]), (mask.shape[1], 1))
    bands = {"LF": mask.astype(np.float32), "HF": mask.astype(np.float32)}
    return lambda: measure(
        mask, VOXEL_SIZE, skin=Skin(surface, surface + 5, mask.shape, VOXEL_SIZE), signal=bands
    )


def usual(mask):
    import skan
    from scipy import ndimage
    from skimage import measure, morphology

    def job():
        skeleton = morphology.skeletonize(mask)
        ndimage.distance_transform_edt(mask, VOXEL_SIZE)[skeleton]
        skan.summarize(skan.Skeleton(skeleton, spacing=VOXEL_SIZE), separator="_")
        measure.mesh_surface_area(*measure.marching_cubes(mask, 0.5, spacing=VOXEL_SIZE)[:2])
        measure.label(mask)

    return job


def seconds(job):
    before = time.process_time()
    job()
    return time.process_time() - before


def run(recipe, path, source):
    """The best time on the mask, the time to start up, and the process's peak memory in MB."""
    if source:
        sys.path.insert(0, source)
    cross = np.zeros((7, 16, 16), bool)
    cross[2:6, 6:10] = cross[2:6, :, 6:10] = True
    start_up = seconds(lambda: recipe(cross)())
    job = recipe(np.load(path))
    best = min(seconds(job) for _ in range(1 if recipe is usual else REPEATS))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return best, start_up, peak / (1e6 if sys.platform == "darwin" else 1e3)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shape", type=int, nargs=3, default=(140, 600, 600))
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--against", metavar="SRC")
    parser.add_argument("--usual", action="store_true")
    options = parser.parse_args()
    recipes = {"`measure`": (plain, None), "with skin and two bands": (with_skin, None)}
    if options.against:
        recipes["the other version"] = (plain, options.against)
    if options.usual:
        recipes["the usual recipe"] = (usual, None)
    print("| Mask | Measured by | Time (s) | Start-up (s) | Peak memory (MB) |\n|---|---|---|---|---|")
    for kind in ("tumour", "dense bed"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "mask.npy")
            fraction = apart(grow, kind, options.shape, options.seed, path)
            for name, (recipe, source) in recipes.items():
                best, start_up, peak = apart(run, recipe, path, source)
                row = f"{kind}, {fraction:.0%} vessel | {name} | {best:.2f} | {start_up:.2f} | {peak:.0f}"
                print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main()
