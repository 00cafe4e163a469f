"""Time this tree against another release in one run, on tissue scans.

git archive 210da40 | tar x -C OLD
python benchmarks/against_release.py OLD
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import phantoms

from napari_vangan import io, synth

CALL = """
import sys, time, torch, napari_vangan as vg
from napari_vangan.inference import devices
if sys.argv[2] == "float32":
    devices.fast_type = lambda _: torch.float32
scan = vg.read(sys.argv[1])
act = vg.measure if sys.argv[2] == "measure" else vg.segment
act(scan.data[:64, :64, :64], 20)
start = time.perf_counter()
act(scan.data, 20)
print(time.perf_counter() - start)
"""


def seconds(source, path, job):
    environment = os.environ | {"PYTHONPATH": str(source)}
    environment.pop("THP_MEM_ALLOC_ENABLE", None)  # which this tree sets for itself
    if job != "command":
        return float(subprocess.check_output([sys.executable, "-c", CALL, path, job], env=environment))
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        command = [sys.executable, "-m", "napari_vangan.cli", "segment", path, "--out", out]
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def main(old):
    scan, mask = phantoms.scan("tumour", 0.4, 7)[:2]
    bed = synth.grow((140, 200, 200), synth.Vessels(fraction=0.2, touching=True), 1).mask
    with tempfile.TemporaryDirectory() as folder:
        io.write_tiff(Path(folder, "small.tif"), scan, (20, 20, 20))
        for name, array in (("large", scan), ("mask", mask), ("bed", bed)):
            margins = [(0, n - m) for n, m in zip((140, 600, 600), array.shape, strict=True)]
            io.write_tiff(Path(folder, f"{name}.tif"), np.pad(array, margins, "symmetric"), (20, 20, 20))
        for job, name in (
            ("command", "small"),
            ("command", "large"),
            ("segment", "small"),
            ("segment", "large"),
            ("float32", "large"),
            ("measure", "mask"),
            ("measure", "bed"),
        ):
            path, sources = Path(folder, f"{name}.tif"), (Path(old, "src"), Path(__file__).parents[1] / "src")
            before, now = np.min(
                [[seconds(source, path, job) for source in sources] for _ in range(2)], axis=0
            )
            print(
                f"{job}, {name}: {before:.2f} s, now {now:.2f} s: {before / now:.2f} times as fast",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1])
