"""A VAN-GAN from random weights: on unpaired folders, or on the simulator as the bundled model is."""

import math
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from napari_vangan.models import catalog
from napari_vangan.progress import Work, subprogress
from napari_vangan.settings import MODALITIES, Settings, checked_choice
from napari_vangan.training import checkpoints, folders, loop, simulated, unpaired
from napari_vangan.training.objective import Objective
from napari_vangan.training.pairs import Pairs, SimulatedPairs, marked
from napari_vangan.training.vangan import PAPER, Schedule, VanGan

UNPAIRED = {"paper": PAPER, "fast": Schedule((0.003, 0.001, 0.001), realism=3, discriminator_steps=2)}
PAPER_EPOCHS = 200
FAST_STEPS = 1500
BUNDLED_STEPS = 26_000
FIRST_STAGE = "pairs.safetensors"  # its checkpoint
JOINT_SHARE = 0.015  # steps of the bundled model's second stage, per step of its first
JOINT = Schedule((5e-5, 0.001, 0.001), renderer_first=0.8, unpaired=0.002, realism=3)


def training_unpaired(
    images: Path,
    out: Path,
    *,
    labels: Path | None = None,
    preset: str = "fast",
    objective: Objective | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    modality: str = "auto",
    voxel_size: Sequence[float] | float | None = None,
    diameters_um: Sequence[float] | None = None,
    seed: int = 0,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> Work[Path]:
    """VAN-GAN's own training, on scans as they are stored and masks that do not match them."""
    preset, checkpoint = checked_choice("preset", preset, list(UNPAIRED)), checkpoints.checkpoint_in(out)
    scans = yield from subprogress(folders.checking_scans(images, voxel_size), 0, 0)
    masks = (yield from subprogress(folders.checking_masks(labels), 0, 0)) if labels else []
    earlier = catalog.read_config(checkpoint).get("sources") if checkpoint.exists() else None
    if Settings(modality).modality == "auto" and isinstance(earlier, list) and earlier[0] in MODALITIES:
        modality = earlier[0]
    modality = folders.as_seen_by(Settings(modality), scans)[0].acquisition.modality
    diameters = unpaired.diameters_in_voxels(diameters_um, scans)
    if steps is None and minutes is None:
        steps = PAPER_EPOCHS * math.ceil(len(scans) / unpaired.BATCH) if preset == "paper" else FAST_STEPS
    sources = [modality, folders.fingerprint(scans), folders.fingerprint(masks), list(diameters)]
    with loop.joined(device) as place:
        draw = unpaired.Unpaired(scans, masks, diameters, modality, preset, seed, place)
        recipe = VanGan(
            preset, draw, objective or Objective(), UNPAIRED[preset], place, seed, sources=sources
        )
        recipe.notes["modalities"] = [modality]
        yield from checkpoints.running(recipe, checkpoint, loop.Budget.of(steps, minutes), seed, stop)
    return checkpoints.save_model(recipe, out)


def training_bundled(
    out: Path,
    *,
    start: Path | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Work[Path]:
    """G learns from simulated pairs; then F and the discriminators learn beside it, and last all together.

    `start` is a model of the fast or tissue preset to begin from.
    """
    if steps is None and minutes is None:
        steps = BUNDLED_STEPS
    first, second = checkpoints.checkpoint_in(out, FIRST_STAGE), out / checkpoints.CHECKPOINT
    begun = catalog.read_config(second) if second.exists() else {}
    with loop.joined(device) as place:
        if begun.get("preset") == "fast" and first.exists():  # a format 1 run ends as the model it began as
            preset, taken = "fast", begun["sources"]
        else:
            budget = loop.Budget.of(steps, minutes and 0.9 * minutes)
            work = checkpoints.running(_first_stage(first, start, place, seed), first, budget, seed, None)
            preset, taken = "tissue", (yield from subprogress(work, 0, 0.9))
        pairs = SimulatedPairs(seed + 1, size=60, lead=min(taken // 500 + 3, 40))
        recipe = second_stage(preset, [start, first] if start else [first], pairs, taken, place, seed)
        budget = loop.Budget.of(round(JOINT_SHARE * taken), minutes and 0.1 * minutes)
        yield from subprogress(checkpoints.running(recipe, second, budget, seed, None), 0.9, 1)
    return checkpoints.save_model(recipe, out, torch.float16)


def second_stage(
    preset: str, starts: list[Path], pairs: SimulatedPairs, taken: int, device: torch.device, seed: int
) -> VanGan:
    """The whole VAN-GAN, on simulated scans and masks that do not match, after `taken` steps on pairs."""

    def draw(step: int, rng: np.random.Generator) -> unpaired.Batch:
        shape = (unpaired.BATCH, *[unpaired.PATCH[preset]] * 3)
        scans, _, modalities = pairs.draw(step, shape, rng, device)
        masks = marked(pairs.draw(step, shape, rng, device)[1], simulated.Label.VESSEL)
        return unpaired.Batch(scans, torch.ones_like(scans), modalities, masks)

    recipe = VanGan(preset, draw, Objective(), JOINT, device, seed, start=starts, pairs=pairs, sources=taken)
    recipe.notes["modalities"] = list(MODALITIES)
    return recipe


def _first_stage(checkpoint: Path, start: Path | None, device: torch.device, seed: int) -> Pairs:
    """The recipe. A format 1 checkpoint is migrated: its segmenter and its count of steps carry over."""
    stored = catalog.read_config(checkpoint) if checkpoint.exists() else {}
    if stored.get("preset") != "fast" or stored["run"]["seed"] != seed:
        return Pairs(device, seed, start, lead=60 if start else 3)
    recipe = Pairs(device, seed, checkpoint)
    loop.save_checkpoint(recipe, checkpoint, **stored["run"])
    return loop.from_first(None) or recipe  # the other processes wait until it is written
