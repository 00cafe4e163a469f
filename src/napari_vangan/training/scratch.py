"""A VAN-GAN from random weights: on unpaired folders, or on the simulator as the bundled model is."""

import math
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from napari_vangan.models.presets import NETWORKS
from napari_vangan.progress import Work, share
from napari_vangan.settings import Settings, checked_choice
from napari_vangan.training import folders, loop, outcome, simulated, unpaired
from napari_vangan.training.objective import Objective
from napari_vangan.training.pairs import Pairs, SimulatedPairs
from napari_vangan.training.vangan import PAPER, Schedule, VanGan

UNPAIRED = {"paper": PAPER, "fast": Schedule((0.003, 0.001, 0.001), realism=3, critic_steps=2)}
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
    modality: str = "rsom",
    voxel_size: Sequence[float] | float | None = None,
    diameters_um: Sequence[float] | None = None,
    seed: int = 0,
    device: str | None = None,
    stop: threading.Event | None = None,
) -> Work[Path]:
    preset, modality = checked_choice("preset", preset, list(NETWORKS)), Settings(modality).modality
    checkpoint = outcome.checkpoint_in(out)
    scans = yield from share(folders.checking_scans(images, voxel_size), 0, 0)
    masks = (yield from share(folders.checking_masks(labels), 0, 0)) if labels else []
    diameters = unpaired.diameters_in_voxels(diameters_um, scans)
    training = folders.split(scans, seed)[0]
    if steps is None and minutes is None:
        steps = PAPER_EPOCHS * math.ceil(len(training) / unpaired.BATCH) if preset == "paper" else FAST_STEPS
    sources = [modality, folders.fingerprint(scans), folders.fingerprint(masks), list(diameters)]
    with loop.joined(device) as place:
        draw = unpaired.Unpaired(training, masks, diameters, modality, preset, seed, place)
        recipe = VanGan(
            preset, draw, objective or Objective(), UNPAIRED[preset], place, seed, sources=sources
        )
        yield from outcome.running(recipe, checkpoint, loop.Budget.of(steps, minutes), seed, stop)
    return outcome.save_model(recipe, out)


def training_bundled(
    out: Path,
    *,
    start: Path | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Work[Path]:
    """G learns from simulated pairs; then F and the discriminators learn beside it, and last all together."""
    if steps is None and minutes is None:
        steps = BUNDLED_STEPS
    first = outcome.checkpoint_in(out, FIRST_STAGE)
    with loop.joined(device) as place:
        budget = loop.Budget.of(steps, minutes and 0.9 * minutes)
        taken = yield from share(
            outcome.running(
                Pairs(place, seed, start, lead=3 if start is None else 60), first, budget, seed, None
            ),
            0,
            0.9,
        )
        pairs = SimulatedPairs(seed + 1, simulated.MODALITY_SHARES, size=60)

        def draw(step: int, rng: np.random.Generator) -> unpaired.Batch:
            scans, _, modalities = pairs.draw(step, (2, 64, 64), rng, place)
            masks = pairs.draw(step, (2, 64, 64), rng, place)[1]
            return unpaired.Batch(scans, torch.ones_like(scans), modalities, masks)

        recipe = VanGan(
            "fast", draw, Objective(), JOINT, place, seed, start=first, pairs=pairs, sources=taken
        )
        budget = loop.Budget.of(round(JOINT_SHARE * taken), minutes and 0.1 * minutes)
        yield from share(outcome.running(recipe, out / outcome.CHECKPOINT, budget, seed, None), 0.9, 1)
    return outcome.save_model(recipe, out, torch.float16)
