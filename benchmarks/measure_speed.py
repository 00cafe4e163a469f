"""Time and peak memory of `measure` beside the usual scikit-image, SciPy and skan recipe. Linux and macOS.

python benchmarks/measure_speed.py [--shape Z Y X]

Each runs in a process of its own, first on a tiny mask so that importing and compiling are timed apart.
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


def grow(shape, path):
    from napari_vangan import synth

    mask = synth.grow(shape, synth.Vessels(kind="tumour", fraction=0.02), seed=0).mask
    np.save(path, mask)
    return mask.mean()


def ours(mask):
    from napari_vangan.morphometry import measure

    measure(mask, VOXEL_SIZE)
    yield "measure"


def usual(mask):
    from scipy import ndimage
    from skimage import measure, morphology

    skeleton = morphology.skeletonize(mask)
    yield "skeletonize"
    ndimage.distance_transform_edt(mask, VOXEL_SIZE)[skeleton]
    yield "distance_transform_edt"
    import skan

    skan.summarize(skan.Skeleton(skeleton, spacing=VOXEL_SIZE), separator="_")
    yield "skan.summarize"
    measure.mesh_surface_area(*measure.marching_cubes(mask, 0.5, spacing=VOXEL_SIZE)[:2])
    yield "marching_cubes"
    measure.label(mask)
    yield "label"


def seconds(steps):
    times, before = {}, time.perf_counter()
    for step in steps:
        times[step] = time.perf_counter() - before
        before += times[step]
    return times


def run(recipe, path):
    """Seconds for each step on a tiny mask and on the real one, and the process's peak memory in MB."""
    cross = np.zeros((7, 16, 16), bool)
    cross[2:5, 6:9] = cross[2:5, :, 6:9] = True
    start_up, times = seconds(recipe(cross)), seconds(recipe(np.load(path)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return start_up, times, peak / (1e6 if sys.platform == "darwin" else 1e3)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=3, default=(140, 600, 600))
    shape = parser.parse_args().shape
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mask.npy")
        fraction = apart(grow, shape, path)
        (our_start, our_times, our_peak), (start, times, peak) = (apart(run, f, path) for f in (ours, usual))
    print(f"A mask of {' x '.join(map(str, shape))} voxels, {fraction:.1%} vessel\n")
    print("| Step | Time (s) | Start-up (s) | Peak memory (MB) |\n|---|---|---|---|")
    for step in times:
        print(f"| `{step}` | {times[step]:.2f} | {start[step]:.2f} | |")
    print(f"| The usual recipe | {sum(times.values()):.2f} | {sum(start.values()):.2f} | {peak:.0f} |")
    print(f"| `measure` | {our_times['measure']:.2f} | {our_start['measure']:.2f} | {our_peak:.0f} |")
    speed_up = sum(times.values()) / our_times["measure"]
    print(f"\n{speed_up:.1f} times as fast (goal: 4), in {our_peak / peak:.0%} of the memory")
    sys.exit(0 if speed_up >= 4 and our_peak < peak else "A goal was missed.")


if __name__ == "__main__":
    main()
