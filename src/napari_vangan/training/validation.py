"""Telling, with no labels, whether a fine-tuned model is better than the one it started from.

A model always gains on the simulation that it learned from, and grows steadier and surer of itself, whether
or not that simulation is right. So several things must agree, and any doubt keeps the starting model.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from napari_vangan.inference.cleanup import clean_up
from napari_vangan.inference.predictor import Predictor
from napari_vangan.pipeline.scores import f1
from napari_vangan.training import patches
from napari_vangan.training.fitted_simulator import Rehearsal
from napari_vangan.training.folders import Stack

VIEW = (96, 128, 128)
TROUBLE = 0.06  # the least F1 that the scanner must cost the starting model, for it to be worth learning
FAIR = 0.75  # with a lower F1 under a plain scanner, the simulation labels what cannot be seen
MENDED = 0.3  # the least share of that which the new model must win back
# The next three are ranges of a figure on the user's scans over that on the simulation. Where the simulation
# is the harder of the two, a model learns to guess, which harms scans that it could read.
DOUBT_BEFORE, DOUBT_AFTER, CHANGE = (0.75, 1.8), (0, 1.8), (0.6, 2.5)
MORE_PIECES = 2  # the most that the pieces may multiply. Parting false contacts adds some

FAMILIAR = "Nothing was found in these scans that troubles the model"
UNLIKE = "These scans could not be simulated closely enough to learn from"
NO_GAIN = "The fine-tuned model was not clearly better on simulations of these scans"
NO_TRANSFER = "The fine-tuned model was better on simulations of these scans, but not clearly on the scans"


def views(stacks: Sequence[Stack], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Normalised blocks from the stacks in turn, each the brightest of a few tries."""
    blocks = []
    for index, stack in enumerate(stacks[:count]):
        view, share = stack.view(), len(range(index, count, len(stacks)))
        boxes = {
            str(box): box for box in (patches.random_box(view.shape, VIEW, rng) for _ in range(4 * share))
        }
        blocks += sorted((view[box] for box in boxes.values()), key=lambda b: -np.square(b).sum())[:share]
    return blocks


def probabilities(predictor: Predictor, block: np.ndarray) -> np.ndarray:
    """As segmenting would give them."""
    found = predictor(block).vessels
    if predictor.knows_tissue:
        clean_up(found)
    return found


class Masks(NamedTuple):
    """What a model finds in some blocks."""

    voxels: np.ndarray  # of them all, in one row
    doubt: float  # the 1 − F1 that its own probabilities expect
    pieces: int

    @classmethod
    def of(cls, predictor: Predictor, blocks: Sequence[np.ndarray]) -> "Masks":
        found = [probabilities(predictor, block) for block in blocks]
        pieces = sum(ndimage.label(each > 0.5, np.ones((3, 3, 3)))[1] for each in found)
        row = _in_a_row(found)
        mask = row > 0.5
        return cls(mask, float(1 - 2 * row[mask].sum() / (mask.sum() + row.sum() + 1e-9)), pieces)


class Evidence(NamedTuple):
    """How one model does on the user's held-out scans, and on rehearsals whose vessels are known."""

    real: Masks
    simulated: Masks
    score: float  # its F1 on the rehearsals
    control: float  # and on the same vessels under a plain scanner

    @classmethod
    def of(
        cls, predictor: Predictor, blocks: Sequence[np.ndarray], rehearsals: Sequence[Rehearsal]
    ) -> "Evidence":
        scans, controls, truths = zip(*rehearsals, strict=True)
        real, simulated, control = (Masks.of(predictor, each) for each in (blocks, scans, controls))
        truth = _in_a_row(truths)
        return cls(real, simulated, f1(simulated.voxels, truth), f1(control.voxels, truth))


def objection_to_training(old: Evidence) -> str | None:
    """Why no training could be trusted, if the starting model's evidence already shows it."""
    if old.control - old.score < TROUBLE:
        return FAMILIAR
    alike = _within(DOUBT_BEFORE, old.real.doubt, old.simulated.doubt)
    return None if alike and old.control >= FAIR else UNLIKE


def objection_to(new: Evidence, old: Evidence) -> str | None:
    """Why the new model should not replace the old, or None if it should."""
    if objection := objection_to_training(old):
        return objection
    # What it gains under a plain scanner too is only the simulator's own habits, such as how wide it labels.
    gain = new.score - old.score - max(new.control - old.control, 0)
    if gain < MENDED * (old.control - old.score):
        return NO_GAIN
    change = 1 - f1(new.real.voxels, old.real.voxels)
    expected = 1 - f1(new.simulated.voxels, old.simulated.voxels)
    alike = _within(CHANGE, change, expected) and _within(DOUBT_AFTER, new.real.doubt, new.simulated.doubt)
    whole = new.real.pieces <= MORE_PIECES * old.real.pieces + 1
    return None if alike and whole else NO_TRANSFER


def _within(ratios: tuple[float, float], real: float, simulated: float) -> bool:
    return ratios[0] * simulated <= real <= ratios[1] * simulated


def _in_a_row(blocks: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([block.ravel() for block in blocks])
