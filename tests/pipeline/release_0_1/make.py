"""Made the files beside it. Run here, with napari-vangan 0.1.0 installed."""

from pathlib import Path

import numpy as np
from napari_vangan.pipeline.results import Result, writing

import napari_vangan as vg
from napari_vangan import io, synth
from napari_vangan.cli import main
from napari_vangan.progress import finish
from napari_vangan.settings import Settings

sample = synth.sample("rsom", (12, 32, 32), diameter=(4, 6), fraction=0.06)
io.write_tiff("scan.tif", np.uint8(20 + 200 * sample.scan.clip(0) / sample.scan.max()), (20, 20, 20))
io.write_tiff("left.tif", np.broadcast_to(np.arange(32) < 16, (32, 32)), None)
io.write_tiff("labels.tif", np.uint8(1 + sample.mask), (20, 20, 20))
main(["segment", "scan.tif", "--threshold", "0.4", "--min-size", "5", "--out", "plain"])
main(["segment", "scan.tif", "--roi", "left.tif", "--out", "region"])
main(["measure", "labels.tif", "--values", "2", "--out", "measured"])

# What the widget's Export wrote, after a vessel was painted and another erased.
probability = vg.segment(vg.read("scan.tif"))
mask = probability > 0.5
mask[:, :10] = False
mask[1:4, 1:4, 2:30] = True
result = Result("scan", mask, (20, 20, 20), vg.measure(mask, 20), probability, Settings(), [Path("scan.tif")])
finish(writing(result, Path("painted")))
