"""Adapting a trained VAN-GAN to scans that have no labels."""

import copy
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.models import catalog
from napari_vangan.progress import Progress, Work, share
from napari_vangan.training import folders, judging, loop, outcome, unpaired
from napari_vangan.training.objective import Objective
from napari_vangan.training.pairs import SimulatedPairs
from napari_vangan.training.reports import Comparison
from napari_vangan.training.vangan import Schedule, VanGan

SURE, LOST = 0.04, 0.15  # the doubt on a scanner that the model knows, and on one that it does not
NOTES = {
    1.0: "The fine-tuned model was the steadiest on your scans, and was kept.",
    0.5: "Halfway between the starting and fine-tuned models was the steadiest on your scans, and was kept.",
    0.0: "Fine-tuning did not make the masks steadier, so the starting model was kept.",
}


def schedule_for(doubt: float) -> Schedule:
    """The less sure the model is of the scans, the more it learns from them."""
    strange = float(np.clip((doubt - SURE) / (LOST - SURE), 0, 1))
    return Schedule(
        (1e-4 + 5e-4 * strange, 0.002, 4e-4),
        renderer_first=0.3,
        unpaired=0.005 + 0.2 * strange,
        paired=1,
        realism=3,
    )


def adapting(
    images: Path,
    out: Path,
    start: Path,
    *,
    labels: Path | None,
    deadline: float,
    steps: int | None,
    modality: str,
    voxel_size: Sequence[float] | float | None,
    diameters_um: Sequence[float] | None,
    seed: int,
    device: str | None,
    stop: threading.Event | None,
) -> Work[Path]:
    """`deadline` is on `time.monotonic`'s clock."""
    if catalog.read_config(start).get("preset") != "fast":
        raise InputError(f"{start} is not of the fast preset: train it further with `vangan train`.")
    checkpoint = outcome.checkpoint_in(out)
    scans = yield from share(folders.checking_scans(images, voxel_size), 0, 0.02)
    masks = (yield from share(folders.checking_masks(labels), 0.02, 0.03)) if labels else []
    diameters = unpaired.diameters_in_voxels(diameters_um, scans)
    training, validation, test = folders.split(scans, seed)
    sources = [
        catalog.model_hash(start),
        modality,
        *map(folders.fingerprint, (scans, masks)),
        list(diameters),
    ]

    with loop.joined(device) as place:
        yield Progress("Looking at the scans", 0.03)
        draw = unpaired.Unpaired(training, masks, diameters, modality, "fast", seed, place)
        pairs = SimulatedPairs(seed, {modality: 1}, size=40)
        recipe = VanGan(
            "fast", draw, Objective(), schedule_for(0), place, seed, start=start, pairs=pairs, sources=sources
        )
        generator = recipe.networks["G"]
        first, rng = copy.deepcopy(generator), np.random.default_rng(seed)
        blocks, shown = judging.views(validation or training, 3, rng), (test or training)[0]
        view = judging.views([shown], 1, rng)[0]
        began = time.monotonic()
        doubts = {0.0: judging.doubt(first, blocks, modality, place)}
        closing = 4 * (time.monotonic() - began) + 1  # judging two more models, and saving
        recipe.schedule = schedule_for(doubts[0.0])
        budget = loop.Budget.of(steps, max(deadline - closing - time.monotonic(), 0) / 60)
        yield from share(outcome.running(recipe, checkpoint, budget, seed, stop), 0.04, 0.97)

    def blend(part: float) -> None:
        generator.load_state_dict(
            {name: old.lerp(last[name], part) for name, old in first.state_dict().items()}
        )

    last = copy.deepcopy(generator.state_dict())
    for part in (0.5, 1.0):
        yield Progress("Choosing the model", 0.98)
        blend(part)
        doubts[part] = judging.doubt(generator, blocks, modality, place)
    kept = min(doubts, key=lambda part: doubts[part])
    blend(kept)
    path = outcome.save_model(recipe, out)
    if loop.rank() == 0:
        catalog.remember(path)
    before, after = (judging.predict(network, view, modality, place) for network in (first, generator))
    note = NOTES[kept] + ("" if test else " With under three scans, none could be held out of training.")
    yield Progress("Done", 1, Comparison(shown.path.name, view, before, after, note))
    return path
