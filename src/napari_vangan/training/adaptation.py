"""Adapting a trained VAN-GAN to scans that have no labels: F learns the scanner, and G learns from F."""

import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from napari_vangan.errors import InputError
from napari_vangan.inference import devices
from napari_vangan.inference.predictor import Predictor
from napari_vangan.models import catalog, storage
from napari_vangan.models.presets import NETWORKS
from napari_vangan.progress import Progress, Work, finish, subprogress
from napari_vangan.settings import Settings
from napari_vangan.training import checkpoints, folders, loop, unpaired, validation
from napari_vangan.training.fitted_simulator import FittedSimulator
from napari_vangan.training.optimisers import Optimiser
from napari_vangan.training.own_scans import OwnScans, answer_of
from napari_vangan.training.pairs import marked, supervised_loss
from napari_vangan.training.reports import Comparison, Step
from napari_vangan.training.simulated import Label
from napari_vangan.training.validation import Evidence

RATE = 0.002
BATCH = (2, 64, 48, 48)
PICTURE_STEPS = 10
BLOCKS, HELD_OUT_BLOCKS, REHEARSALS = 8, 3, 6
FITTING_SHARE = 0.2  # of the time, after which F makes do with what it has
BLEND = 0.8  # how far the weights go from the starting model to the trained one
KEPT = "The fine-tuned model passed its checks, so it was kept. Compare its masks with the starting model's."
UNTRAINED = "There was no time to train"
ROLLED_BACK = ", so the starting model was kept. If its masks are poor, correct a few places and teach it."
MATCHING = "Matching the simulator to the scans"


class Adaptation(loop.Recipe):
    """G learns from `pairs`. The model's other networks are carried along unchanged."""

    stage = "Training"
    pairs: FittedSimulator

    def __init__(self, start: Path, modality: str, sources: Any, device: torch.device) -> None:
        config, tensors = storage.load(start)
        self.device, self.notes = device, {"modalities": [modality]}
        self.config = {"method": "vangan", "preset": config["preset"], "sources": sources}
        self.networks = nn.ModuleDict()
        for name, make in NETWORKS[config["preset"]].items():
            if storage.under(name, tensors):
                self.networks[name] = make()
                storage.fill(self.networks[name], name, tensors, start)
        with devices.exclusive(device):
            devices.place(self.networks, device)
        self.optimisers = {"G": Optimiser(self.networks["G"], 1, betas=(0.5, 0.9), muon=True)}

    def step(self, index: int, done: float, rng: np.random.Generator) -> Step:
        scans, labels, modalities = self.pairs.draw(index, BATCH, rng, self.device)
        loss = supervised_loss(self.networks["G"], scans, labels, modalities)
        self.optimisers["G"].step(loss, RATE * loop.lr_factor(done, index, warm_up=10))
        if index % PICTURE_STEPS:
            return Step(index, {"G": loss.item()})
        own = self.pairs.own
        volumes = {
            "your scan": own.blocks[index // PICTURE_STEPS % len(own.blocks)][:, : BATCH[2], : BATCH[3]],
            "simulated": scans[0, 0].cpu().numpy(),
            "its vessels": own.bright * marked(labels[0, 0], Label.VESSEL).cpu().numpy(),
        }
        pictures = {name: np.sqrt((each.max(0) / own.bright).clip(0, 1)) for name, each in volumes.items()}
        return Step(index, {"G": loss.item()}, pictures)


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
    origin, steps_before = catalog.model_hash(start), earlier.get("run", {}).get("steps", 0)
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
    modality, diameters = scans[0].acquisition.modality, unpaired.diameters_in_voxels(diameters_um, scans)
    training, held_out, test = folders.split(scans, seed)
    sources = [origin, modality, *map(folders.fingerprint, (scans, masks)), list(diameters)]
    rng, path = np.random.default_rng(seed), out / catalog.FILE_NAME
    config, tensors = storage.load(start)
    tensors = {name: tensor for name, tensor in tensors.items() if not name.startswith("optimiser.")}

    def over(end: float) -> bool:
        return loop.from_first(time.monotonic() > end or bool(stop and stop.is_set()))

    with loop.joined(device) as place:
        recipe = Adaptation(start, modality, sources, place)
        # With no steps, this only claims the folder, or refuses one that holds another run.
        finish(checkpoints.running(recipe, checkpoint, loop.Budget(0), seed, None))
        old = chosen = _predictor(start, modality, place)
        judged = validation.views(test + held_out or training, HELD_OUT_BLOCKS, rng)
        objection, taken = UNTRAINED, steps_before
        fitted_by = time.monotonic() + FITTING_SHARE * (deadline - time.monotonic())
        # A run that has taken steps is judged even if there is no time for more.
        if steps_before or not (steps == 0 or over(deadline)):
            own = yield from subprogress(_looking(training, old, rng, lambda: over(fitted_by)), 0.03, 0.06)
            recipe.pairs = FittedSimulator(own, masks, diameters if diameters_um else None, modality, seed)
            yield from subprogress(_fitting(recipe.pairs, lambda: over(fitted_by)), 0.06, 0.12)
        if steps_before or not (steps == 0 or over(deadline)):
            rehearsals = [recipe.pairs.rehearsal(number) for number in range(REHEARSALS)]
            began = time.monotonic()
            before = Evidence.of(old, judged, rehearsals)
            deadline -= 1.3 * (time.monotonic() - began) + 1  # for judging the new model, and saving
            refusal = loop.from_first(validation.objection_to_training(before))
            if steps_before or not refusal:
                budget = loop.Budget.of(steps, max(deadline - time.monotonic(), 0) / 60)
                work = checkpoints.running(recipe, checkpoint, budget, seed, stop)
                taken = yield from subprogress(work, 0.12, 0.96)
            objection = refusal or UNTRAINED

    yield Progress("Choosing the model", 0.97)
    if start == checkpoint and taken == steps_before and path.exists():
        return path  # it was chosen against starting weights that this release does not have
    if taken:
        new = _blended(recipe, tensors, modality)
        objection = validation.objection_to(Evidence.of(new, judged, rehearsals), before) or ""
        chosen = old if objection else new
    if not objection:
        checkpoints.save_model(recipe, out)
    elif loop.rank() == 0:
        storage.save(path, checkpoints.public(config), tensors)
    if loop.rank() == 0:
        catalog.remember(path)
    note = objection + ROLLED_BACK if objection else KEPT
    note += " With under three scans, none could be held out of training." if taken and not test else ""
    first, last = (validation.probabilities(predictor, judged[0]) for predictor in (old, chosen))
    yield Progress("Done", 1, Comparison((test or training)[0].path.name, judged[0], first, last, note))
    return path


def _predictor(path: Path, modality: str, device: torch.device) -> Predictor:
    predictor = Predictor(path, str(device))
    predictor.modality = modality
    return predictor


def _blended(recipe: Adaptation, first: Mapping[str, torch.Tensor], modality: str) -> Predictor:
    """Take G part of the way back to its `first` weights, and load the result as segmenting would."""
    with tempfile.TemporaryDirectory() as folder:
        with devices.exclusive(recipe.device):
            for name, weight in recipe.networks["G"].state_dict(prefix="G.").items():
                weight.lerp_(first[name].to(weight), 1 - BLEND)
            storage.save(
                path := Path(folder) / catalog.FILE_NAME, recipe.config, recipe.networks.state_dict()
            )
        return _predictor(path, modality, recipe.device)


def _looking(
    scans: Sequence[folders.Stack], predictor: Predictor, rng: np.random.Generator, enough: Callable[[], bool]
) -> Work[OwnScans]:
    blocks, answers = validation.views(scans, BLOCKS, rng), []
    for block in blocks:
        answers.append(answer_of(predictor, block))
        if enough():
            break
        yield Progress("Looking at the scans", len(answers) / len(blocks))
    return OwnScans(blocks[: len(answers)], answers, rng)


def _fitting(pairs: FittedSimulator, enough: Callable[[], bool]) -> Work[None]:
    yield Progress(MATCHING, 0)
    for done in pairs.fitting():
        if enough():
            break
        yield Progress(MATCHING, done)
