"""Adapting a trained VAN-GAN to scans that have no labels."""

import copy
import math
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.inference import devices
from napari_vangan.models import catalog, storage
from napari_vangan.models.fast import FastUNet
from napari_vangan.progress import Progress, Work, subprogress
from napari_vangan.settings import Settings
from napari_vangan.training import checkpoints, folders, loop, unpaired, validation
from napari_vangan.training.fitted_simulator import FittedSimulator
from napari_vangan.training.objective import Objective
from napari_vangan.training.reports import Comparison
from napari_vangan.training.simulator_fit import Match
from napari_vangan.training.vangan import Schedule, VanGan

# Mostly pairs from the fitted simulator, with one of VAN-GAN's unpaired steps in ten.
SCHEDULE = Schedule((0.0007, 0.001, 0.001), renderer_first=0.3, unpaired=0.02, realism=3, pairs_between=9)
FITTING_SHARE = 0.18  # of the time
MAX_TRIES = 3000  # of simulator settings
BLEND = 0.7  # how far the weights go from the starting model to the trained one
STEADIER = 0.8  # the new model is kept only if its flip inconsistency is under this share of the old one's
KEPT = "The fine-tuned model's masks are steadier, so it was kept. Compare them with the starting model's."
ROLLED_BACK = "Fine-tuning did not make the masks clearly steadier, so the starting model was kept."
UNTRAINED = "There was no time to train, so the starting model was kept."


def _fitting(tries: Iterator[Match], budget: loop.Budget, stop: threading.Event | None) -> Work[Match]:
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
    settings: Settings,
    *,
    labels: Path | None,
    deadline: float,
    steps: int | None,
    voxel_size: Sequence[float] | float | None,
    diameters_um: Sequence[float] | None,
    seed: int,
    device: str | None,
    stop: threading.Event | None,
) -> Work[Path]:
    """`deadline` is on `time.monotonic`'s clock."""
    start, checkpoint = catalog.resolve(settings.model, 3), checkpoints.checkpoint_in(out)
    if catalog.read_config(start).get("preset") == "paper":
        raise InputError(f"{start} is of the paper preset: train it further with `vangan train`.")
    earlier = catalog.read_config(checkpoint) if checkpoint.exists() else {}
    origin = catalog.model_hash(start)
    if len(earlier.get("sources") or ()) == 5:  # a fine-tuning run, not one from nothing
        if start.parent == catalog.WEIGHTS and earlier["sources"][0] != origin:
            # It began from the bundled weights of another release, so it goes on from its own.
            start, origin = checkpoint, earlier["sources"][0]
        if settings.modality == "auto":
            settings = replace(settings, modality=earlier["sources"][1])
    scans = yield from subprogress(folders.checking_scans(images, voxel_size), 0, 0.02)
    masks = (yield from subprogress(folders.checking_masks(labels), 0.02, 0.03)) if labels else []
    yield Progress("Looking at the scans", 0.03)
    scans = folders.as_seen_by(replace(settings, model=str(start)), scans)
    config, tensors = storage.load(start)
    modality, preset = scans[0].acquisition.modality, config["preset"]
    diameters = unpaired.diameters_in_voxels(diameters_um, scans)
    training, held_out, test = folders.split(scans, seed)
    sources = [origin, modality, *map(folders.fingerprint, (scans, masks)), list(diameters)]

    with loop.joined(device) as place:
        draw = unpaired.Unpaired(training, masks, diameters, modality, preset, seed, place)
        pairs = FittedSimulator(training, masks, diameters if diameters_um else None, modality, seed)
        recipe = VanGan(
            preset, draw, Objective(), SCHEDULE, place, seed, start=[start], pairs=pairs, sources=sources
        )
        recipe.notes["modalities"] = [modality]
        segmenter = cast(FastUNet, recipe.networks["G"])
        with devices.exclusive(place):
            first, rng = copy.deepcopy(segmenter), np.random.default_rng(seed)
        yield Progress("Looking at the scans", 0.035)
        blocks, shown = validation.views(held_out or training, 4, rng), (test or training)[0]
        view = validation.views([shown], 1, rng)[0]
        began = time.monotonic()
        wanted = STEADIER * validation.flip_inconsistency(first, blocks, modality, place)
        deadline -= 1.5 * (time.monotonic() - began) + 1  # for validating, and saving

        steps_before = earlier.get("run", {}).get("steps", 0)
        if steps_before and "simulator" in earlier:  # with no step taken, the fit may have been cut short
            match = Match(**earlier["simulator"])
        else:
            tries = min(MAX_TRIES, math.inf if steps is None else steps)
            budget = loop.Budget(tries, FITTING_SHARE * (deadline - time.monotonic()))
            match = yield from subprogress(_fitting(pairs.fitting(first, place), budget, stop), 0.04, 0.2)
        match = loop.from_first(match)
        recipe.notes["simulator"], pairs.settings = match._asdict(), match.settings
        budget = loop.Budget.of(steps, max(deadline - time.monotonic(), 0) / 60)
        taken = yield from subprogress(checkpoints.running(recipe, checkpoint, budget, seed, stop), 0.2, 0.97)

    yield Progress("Choosing the model", 0.98)
    path = out / catalog.FILE_NAME
    if start == checkpoint and taken == steps_before and path.exists():
        return path  # it was chosen against starting weights that this release does not have
    with devices.exclusive(place):
        trained = segmenter.state_dict()
        segmenter.load_state_dict(
            {name: old.lerp(trained[name], BLEND) for name, old in first.state_dict().items()}
        )
        kept = bool(taken) and validation.flip_inconsistency(segmenter, blocks, modality, place) < wanted
        if kept:
            checkpoints.save_model(recipe, out)
        else:
            segmenter = first
            if loop.rank() == 0:
                untouched = {name: tensors[name] for name in tensors.keys() & recipe.networks.state_dict()}
                storage.save(path, checkpoints.public(config), untouched)
    if loop.rank() == 0:
        catalog.remember(path)
    before, after = (validation.predict(network, view, modality, place) for network in (first, segmenter))
    note = KEPT if kept else ROLLED_BACK if taken else UNTRAINED
    note += "" if test else " With under three scans, none could be held out of training."
    yield Progress("Done", 1, Comparison(shown.path.name, view, before, after, note))
    return path
