"""One round of teaching.

A small head is fitted first, which takes a moment and carries the marks' lesson to every place that looks
like them. The network then learns from the marks and from that head's answer, since it can tell apart much
that the head cannot. Last, a new head is fitted to what the network still gets wrong.
"""

import copy
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import ndimage

from napari_vangan.errors import InputError
from napari_vangan.inference import devices, segmenting
from napari_vangan.models import catalog
from napari_vangan.pipeline.masks import VESSEL
from napari_vangan.progress import Progress, Work, subprogress
from napari_vangan.training.reports import Remark
from napari_vangan.training.teaching.blocks import Block, blocks_of, caution_of, disagreement, values_at
from napari_vangan.training.teaching.examples import Example
from napari_vangan.training.teaching.head import fit_head
from napari_vangan.training.teaching.pupils import PicturePupil, Pupil, StackPupil
from napari_vangan.training.teaching.tuning import tuning

DRAFT_SECONDS = 0.6  # of looking at the marks, before a first answer
DRAFT_STEPS = 80  # of its head
LOOKING_SHARE = 0.25  # of the time, at most. Looking again at the end takes as long
MAX_VOXELS = 60_000_000  # in all the blocks
AGREED = 0.04  # a `disagreement` below this is no more than the rounding of edges
DOUBTFUL = 0.3  # and one below this may come from seeing blocks rather than the whole scan
NOTHING_NEW = "The model already agrees with these corrections, so it was not changed."


def learning(
    examples: Sequence[Example],
    start: Path,
    deadline: float,
    device: str | None,
    show_draft: Callable[[Path], Work[Any]] | None,
) -> Work[Pupil]:
    """The taught model, by `deadline` on `time.monotonic`'s clock. One that is too near is overrun."""
    began = time.monotonic()
    pupil = (StackPupil if examples[0].marks.ndim == 3 else PicturePupil)(start, device)

    def progress(stage: str) -> Progress:
        return Progress(stage, min((time.monotonic() - began) / max(deadline - began, 1e-3), 0.99))

    canvases = []
    for example in examples:
        yield progress("Looking at the scans")
        canvases += [canvas for canvas in [pupil.canvas(example)] if canvas.marks.any()]
    blocks: list[Block] = []
    looking, allowed = 0.0, LOOKING_SHARE * (deadline - time.monotonic())
    for block, seconds in _timed(blocks_of(pupil, canvases, np.random.default_rng(0))):
        blocks.append(block)
        looking += seconds
        if show_draft and looking > DRAFT_SECONDS and len(block.places):
            yield from _drafting(pupil, blocks, show_draft, progress("Learning").fraction)
            show_draft = None
        yield progress("Looking at the corrections")
        too_many = sum(each.logits.numel() for each in blocks) > MAX_VOXELS
        if len(blocks) >= len(canvases) and (looking > allowed or too_many):
            break
    if not any(len(block.places) for block in blocks):
        raise InputError("The corrections all lie outside the scanned area: correct places inside it.")
    so_far = progress("Looking at the corrections").fraction
    if (yield from subprogress(_agreeing(blocks, examples, start, device), so_far, so_far)):
        yield Progress("Done", 1, Remark(NOTHING_NEW))
        return pupil
    if show_draft:
        yield from _drafting(pupil, blocks, show_draft, progress("Learning").fraction)

    before, caution = time.monotonic(), caution_of(blocks)
    pupil.head = fit_head(blocks, caution, pupil.head)
    finish_by = deadline - looking - (time.monotonic() - before)
    if finish_by - time.monotonic() < looking:
        return pupil  # the network would learn too little to be worth a second look
    with torch.no_grad():
        for block in blocks:
            block.belief = pupil.head(block.image, block.logits)
    for _ in tuning(pupil, blocks, caution, _shares_until(finish_by)):
        yield progress("Learning")
    for block in blocks:
        with torch.no_grad(), devices.exclusive(pupil.device):
            block.logits = pupil.outputs(block.inputs, [block.modality])[0]
        block.belief = (block.belief + block.logits) / 2
        yield progress("Finishing")
    pupil.keep_network()
    pupil.head = fit_head(blocks, caution, None)
    return pupil


def _agreeing(
    blocks: Sequence[Block], examples: Sequence[Example], model: Path, device: str | None
) -> Work[bool]:
    """Whether the marks say only what the model does already. In doubt, the scans are segmented to see."""
    answers = [values_at(block.belief.sigmoid(), block.places) for block in blocks]
    rough = disagreement(torch.cat(answers), torch.cat([block.labels for block in blocks]))
    if not AGREED <= rough < DOUBTFUL:
        return rough < AGREED
    for example in examples:
        settings, marked = replace(example.settings, model=str(model)), example.marks > 0
        (region,) = ndimage.find_objects(marked.view(np.uint8))
        found = yield from segmenting(example.scan, None, settings, device=device, region=region)
        labels = torch.from_numpy(example.marks[marked] == VESSEL).float()
        if disagreement(torch.from_numpy(found.probability[marked]), labels) >= AGREED:
            return False
    return True


def _timed(blocks: Iterator[Block]) -> Iterator[tuple[Block, float]]:
    began = time.monotonic()
    for block in blocks:
        yield block, time.monotonic() - began
        began = time.monotonic()


def _shares_until(end: float) -> Iterator[float]:
    began = time.monotonic()
    while (now := time.monotonic()) < end:
        yield (now - began) / (end - began)


def _drafting(
    pupil: Pupil, blocks: Sequence[Block], show: Callable[[Path], Work[Any]], fraction: float
) -> Work[None]:
    """Show a model whose head has learned from the blocks so far, and leave the pupil as it was."""
    yield Progress("Learning", fraction)
    draft = copy.copy(pupil)
    draft.head = fit_head(blocks, caution_of(blocks), pupil.head, DRAFT_STEPS)
    with tempfile.TemporaryDirectory() as folder:
        draft.save(path := Path(folder) / catalog.FILE_NAME)
        yield from subprogress(show(path), fraction, fraction)
