"""Adapting a trained VAN-GAN to scans that have no labels."""

import copy
import math
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.models import catalog
from napari_vangan.models.fast import FastUNet
from napari_vangan.progress import Progress, Work, share
from napari_vangan.training import folders, judging, loop, outcome, unpaired
from napari_vangan.training.breeding import Match
from napari_vangan.training.lookalikes import Lookalikes
from napari_vangan.training.objective import Objective
from napari_vangan.training.reports import Comparison
from napari_vangan.training.vangan import Schedule, VanGan

# Simulated pairs teach more, and more safely, where they look like the scans. Elsewhere, only F can.
MATCHED = Schedule((0.001, 0.001, 0.001), renderer_first=0.3, unpaired=0.02, realism=3, pairs_between=9)
UNMATCHED = Schedule((0.001, 0.002, 0.001), renderer_first=0.2, unpaired=0.3, realism=3)
MAX_MISMATCH = 2.5
MATCHING_SHARE = 0.18  # of the time
MAX_TRIES = 3000  # of simulator settings
NOTES = {  # by how far the weights go from the starting model to the trained one
    0.7: "The fine-tuned model was kept. Compare its masks with the starting model's before you use it.",
    0.35: "The fine-tuned model's masks were unsteady, so a model halfway to it was kept.",
    0.0: "Fine-tuning made the masks unsteady, so the starting model was kept.",
}
UNTRAINED = "There was no time to train, so the starting model was kept."


def schedule_for(match: Match, modality: str) -> Schedule:
    """F would take the axial blur out of a microscope's masks, where people leave it in."""
    return UNMATCHED if match.mismatch > MAX_MISMATCH and modality != "microscopy" else MATCHED


def _matching(tries: Iterator[Match], budget: loop.Budget, stop: threading.Event | None) -> Work[Match]:
    began = time.monotonic()
    for count, match in enumerate(tries, 1):  # noqa: B007
        done = budget.used(count, time.monotonic() - began)
        if done >= 1 or (stop and stop.is_set()):
            break
        yield Progress("Matching the simulator to the scans", done)
    return match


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
        pairs = Lookalikes(training, masks, diameters if diameters_um else None, modality, seed)
        recipe = VanGan(
            "fast", draw, Objective(), MATCHED, place, seed, start=start, pairs=pairs, sources=sources
        )
        generator = cast(FastUNet, recipe.networks["G"])
        first, rng = copy.deepcopy(generator), np.random.default_rng(seed)
        yield Progress("Looking at the scans", 0.035)
        blocks, shown = judging.views(validation or training, 3, rng), (test or training)[0]
        view = judging.views([shown], 1, rng)[0]
        began = time.monotonic()
        tolerated = 1.25 * judging.doubt(first, blocks, modality, place) + 0.01
        deadline -= 3 * (time.monotonic() - began) + 1  # for judging, and saving

        if checkpoint.exists() and (stored := catalog.read_config(checkpoint).get("simulator")):
            match = Match(**stored)
        else:
            tries = min(MAX_TRIES, math.inf if steps is None else steps)
            budget = loop.Budget(tries, MATCHING_SHARE * (deadline - time.monotonic()))
            match = yield from share(_matching(pairs.matching(first, place), budget, stop), 0.04, 0.2)
        match = loop.from_first(match)  # processes that took different kinds of step would wait for ever
        recipe.config["simulator"], pairs.settings = match._asdict(), match.settings
        recipe.schedule = schedule_for(match, modality)
        budget = loop.Budget.of(steps, max(deadline - time.monotonic(), 0) / 60)
        taken = yield from share(outcome.running(recipe, checkpoint, budget, seed, stop), 0.2, 0.97)

    last = copy.deepcopy(generator.state_dict())
    for part in NOTES:
        yield Progress("Choosing the model", 0.98)
        generator.load_state_dict(
            {name: old.lerp(last[name], part) for name, old in first.state_dict().items()}
        )
        if not (taken and part) or judging.doubt(generator, blocks, modality, place) <= tolerated:
            break
    path = outcome.save_model(recipe, out)
    if loop.rank() == 0:
        catalog.remember(path)
    before, after = (judging.predict(network, view, modality, place) for network in (first, generator))
    note = NOTES[part] if taken else UNTRAINED
    note += "" if test else " With under three scans, none could be held out of training."
    yield Progress("Done", 1, Comparison(shown.path.name, view, before, after, note))
    return path
