"""Time `vg.segment` on a GPU and on the processor, and compare their masks. It needs no napari.

python benchmarks/gpu_speed.py [DEVICE]
"""

import sys

import numpy as np
from speed import SCANS, best

import napari_vangan as vg
from napari_vangan import synth
from napari_vangan.inference import devices


def main(gpu="cuda"):
    part, (shape, size) = synth.sample("rsom", (140, 200, 200), 1, fraction=0.02).scan, SCANS["scan"]
    scan = np.pad(part, [(0, n - m) for n, m in zip(shape, part.shape, strict=True)], "symmetric")
    masks = []
    for device in (gpu, "cpu"):
        masks.append(vg.segment(scan, size, device=device) > 0.5)
        seconds = best(lambda device=device: vg.segment(scan, size, device=device), 2)
        print(f"{devices.describe(device)}: {seconds:.2f} s for {shape}", flush=True)
    print(f"Dice between the masks: {2 * (masks[0] & masks[1]).sum() / np.sum(masks):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
