"""Segment a volume and one ten times its size from disk into OME-Zarr, under a cap on memory.

    python benchmarks/large_volume.py [--shape 200 500 500] [--source zarr|tiff] [--folder DIR]

Each is a whole `vangan segment --zarr --no-measure` process, killed if its resident memory passes the cap.
The default shape makes 50 and 500 million float32 voxels, and needs about 5 GB of disk.
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import dask.array as da
import numpy as np
import psutil

from napari_vangan import io, synth

CAP = 4 * 10**9
BLOCK = (64, 128, 128)  # one simulated scan of this size is repeated to fill a volume
LARGER = (2, 2, 2.5)


def write_volume(path: Path, scan: np.ndarray, shape: tuple[int, ...], voxel_size: tuple[float, ...]) -> None:
    repeats = [math.ceil(side / block) for side, block in zip(shape, scan.shape, strict=True)]
    volume = da.tile(da.from_array(scan), repeats)[tuple(map(slice, shape))]
    if path.suffix == ".tif":
        io.write_tiff(path, volume, voxel_size)
        return
    with io.ome_zarr(path, shape, scan.dtype, voxel_size) as out:
        da.store(volume, out)


def segment(path: Path) -> tuple[float, int]:
    """Seconds, and the most resident bytes seen."""
    command = ["segment", str(path), "--zarr", "--no-measure", "--out", str(path.parent)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "napari_vangan.cli", *command], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        if peak > CAP:
            process.kill()
            sys.exit(f"{path.name} passed the cap of {CAP / 1e9:g} GB.")
        time.sleep(0.01)
    if process.returncode:
        sys.exit(f"{path.name} failed with status {process.returncode}.")
    return time.perf_counter() - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=3, default=(200, 500, 500), help="of the smaller volume")
    parser.add_argument("--source", choices=("zarr", "tiff"), default="zarr")
    parser.add_argument("--folder", type=Path, help="where the temporary files go: on a disk, not in memory")
    options = parser.parse_args()
    sample = synth.sample("rsom", BLOCK)
    shapes = (tuple(options.shape), tuple(round(n * k) for n, k in zip(options.shape, LARGER, strict=True)))
    print("| Shape | Million voxels | Seconds | Peak memory, GB | Called vessel |\n|---|---|---|---|---|")
    times = []
    for shape in shapes:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            path = Path(folder, "volume.ome.zarr" if options.source == "zarr" else "volume.tif")
            write_volume(path, sample.scan, shape, sample.voxel_size)
            seconds, peak = segment(path)
            vessel = float((io.read(Path(folder, "volume_mask.ome.zarr")).data > 0).mean())
        times.append(seconds)
        size = "×".join(map(str, shape))
        print(f"| {size} | {math.prod(shape) / 1e6:.3g} | {seconds:.1f} | {peak / 1e9:.2f} | {vessel:.1%} |")
    print(f"\nRatio of times: {times[1] / times[0]:.1f}. Truly vessel: {sample.mask.mean():.1%}.")


if __name__ == "__main__":
    main()
