"""The parts of the scans that teaching holds in memory: those round the marks, and a few from elsewhere."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from napari_vangan.inference import devices
from napari_vangan.inference.tiling import Box
from napari_vangan.pipeline.masks import NOT_VESSEL, VESSEL
from napari_vangan.training.teaching.pupils import Canvas, Pupil

WHOLE = 4  # a scan of no more voxels than this many blocks is one block
RIM = 8  # voxels at a cut face, where the network sees too little to be judged
CENTRES = 2000  # marks of each kind that a block may be centred on
DENSEST = 1 / 8  # the most marks that are kept, for each voxel of a block
PLENTY = 30_000  # marks that halve the caution
ONE_SIDED = 5  # what is added to it if every mark lies on an error
CLEARLY = 0.7  # a smaller error in a probability may come from seeing a block rather than the whole scan
UNMARKED_EVERY = 4  # one block in this many lies anywhere


@dataclass(eq=False)
class Block:
    """Maps are (1, channel, ...). Places are in voxels from the block's corner."""

    inputs: Tensor
    modality: int
    corner: Tensor  # in the scan
    inner: Tensor  # the first and the last corner of the part that is clear of cut faces
    places: Tensor  # of the marks
    labels: Tensor  # a column, with 1 for vessel and 0 for background
    logits: Tensor  # the network's
    epidermis: Tensor | None  # the starting network's logits, which teaching is not to change
    belief: Tensor  # the logits of the best answer so far

    @property
    def image(self) -> Tensor:
        return self.inputs[:, :1]


def values_at(maps: Tensor, places: Tensor) -> Tensor:
    """A row of interpolated channels for each place."""
    grid = (places / torch.tensor(maps.shape[2:]) * 2 - 1).flip(1).view(*[1] * (maps.ndim - 2), *places.shape)
    return functional.grid_sample(maps, grid, padding_mode="border", align_corners=False)[0].flatten(1).T


def disagreement(found: Tensor, wanted: Tensor) -> float:
    """The share of the marks whose probabilities are clearly wrong, of those that either calls vessel."""
    return int(((found - wanted).abs() > CLEARLY).sum()) / max(int((found.maximum(wanted) > 0.5).sum()), 1)


def caution_of(blocks: Sequence[Block]) -> float:
    """A factor on how firmly unmarked voxels are held to the answer so far.

    It is high if nearly all marks lie on errors, since those say nothing of what is right already. It falls
    as marks grow in number.
    """
    wrong = torch.cat([(values_at(b.belief, b.places) > 0) != (b.labels > 0) for b in blocks])
    return (1 + ONE_SIDED * float(wrong.float().mean()) ** 2) * PLENTY / (PLENTY + len(wrong))


def blocks_of(pupil: Pupil, canvases: Sequence[Canvas], rng: np.random.Generator) -> Iterator[Block]:
    """Blocks from each scan in turn, until every mark is in one. The first of each scan holds marks."""
    waiting = [(canvas, _boxes(canvas, pupil.block_side, rng)) for canvas in canvases]
    while waiting:
        canvas, boxes = waiting.pop(0)
        if (box := next(boxes, None)) is not None:
            waiting.append((canvas, boxes))
            yield _block(pupil, canvas, box, rng)


def _boxes(canvas: Canvas, side: int, rng: np.random.Generator) -> Iterator[Box]:
    shape = np.array(canvas.shape)
    if shape.prod() <= WHOLE * side ** len(shape):
        yield tuple(slice(0, n) for n in canvas.shape)
        return

    def around(centre: np.ndarray) -> Box:
        # The network's answer shifts a little with its grid, so boxes start where tiles could.
        low = (np.round((centre - side / 2) / 16) * 16).clip(0, np.ceil((shape - side).clip(0) / 16) * 16)
        return tuple(slice(int(a), int(min(a + side, n))) for a, n in zip(low, shape, strict=True))

    found = [np.flatnonzero(canvas.marks == value) for value in (VESSEL, NOT_VESSEL)]
    chosen = np.concatenate([rng.choice(each, min(len(each), CENTRES), replace=False) for each in found])
    indices = np.transpose(np.unravel_index(rng.permutation(chosen), canvas.marks.shape))
    centres = (indices + 0.5) * shape / canvas.marks.shape
    for number in count(1):
        if number % UNMARKED_EVERY == 0:
            yield around(rng.uniform(0, shape))
        elif len(centres):
            yield (box := around(centres[0]))
            low, high = _inner(box, canvas.shape)
            centres = centres[((centres < low) | (centres > high)).any(1)]
        elif number > UNMARKED_EVERY:
            return


def _inner(box: Box, shape: Sequence[int]) -> np.ndarray:
    low = [side.start + RIM * (side.start > 0) for side in box]
    return np.array([low, [side.stop - RIM * (side.stop < n) for side, n in zip(box, shape, strict=True)]])


def _block(pupil: Pupil, canvas: Canvas, box: Box, rng: np.random.Generator) -> Block:
    inner, corner = _inner(box, canvas.shape), np.array([side.start for side in box])
    step = np.divide(canvas.shape, canvas.marks.shape)  # the size of a scan's voxel on the network's grid
    low, high = np.ceil(inner[0] / step - 0.5).astype(int), np.floor(inner[1] / step + 0.5).astype(int)
    marks = canvas.marks[tuple(map(slice, low, high))]
    inputs = torch.from_numpy(np.ascontiguousarray(canvas.read(box)))[None]
    marked = np.flatnonzero(marks)
    if len(marked) > (most := math.ceil(DENSEST * inputs[0, 0].numel())):
        marked = rng.choice(marked, most, replace=False)
    indices = np.unravel_index(marked, marks.shape)
    places = (np.transpose(indices) + low + 0.5) * step - corner
    with torch.no_grad(), devices.exclusive(pupil.device):
        logits, *epidermis = pupil.outputs(inputs, [canvas.modality])
        belief = pupil.head(inputs[:, :1], logits) if pupil.head else logits
    return Block(
        inputs,
        canvas.modality,
        torch.tensor(corner).float(),
        torch.tensor(inner - corner).float(),
        torch.tensor(places).float(),
        torch.tensor(marks[indices] == VESSEL).float()[:, None],
        logits,
        epidermis[0] if epidermis else None,
        belief,
    )
