"""Train the networks that find a picture's field of view, contrast and working scale.

python scripts/train_picture_acquisition.py OUT STEPS FOLDER...

Each folder holds colour photographs with a black surround, as NAME.jpg and NAME_truth.png.
The same command resumes. The result is OUT/model.safetensors,
which is bundled as picture_acquisition.safetensors.
"""

import sys
from pathlib import Path

import torch

from napari_vangan import io
from napari_vangan.inference import devices
from napari_vangan.inference.pictures.picture import colours_of
from napari_vangan.progress import finish
from napari_vangan.training import checkpoints, loop
from napari_vangan.training.vesselmorph import run
from napari_vangan.training.vesselmorph.acquisition import Acquisitions, on_black

out, steps, folders = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
photographs = [on_black(colours_of(io.read(path).image())[0]) for path in run.labelled_files(folders)[0]]
recipe = Acquisitions(finish(run.reading(folders)), photographs, devices.choose(), 0)
for progress in loop.run(recipe, checkpoints.checkpoint_in(out), loop.Budget(steps), 0):
    if progress.detail.index % 50 == 0:
        print(progress.detail.index, progress.detail.losses, flush=True)
print(checkpoints.save_model(recipe, out, torch.float16))
