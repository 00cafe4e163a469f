"""Next: the likely mistakes in a mask, most consequential first, each with its mend."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_vangan import morphometry
from napari_vangan.progress import Progress, Work
from napari_vangan.proofreading.cutting import cut_at
from napari_vangan.proofreading.edits import NOT_VESSEL, Edit
from napari_vangan.proofreading.joining import bridge
from napari_vangan.proofreading.patch import Patch, nearest_vessel
from napari_vangan.proofreading.suspects import Survey, Suspect

UNLIKELY = 0.05  # a suspect with less chance than this is not worth a look
WEIGHT = (
    0.15  # each mend changes a count by one; this power of the volume at stake says how much more it does
)
WORDS = {
    "gap": "A vessel may be broken here. Accept to join it.",
    "contact": "Two vessels may only seem to meet here. Accept to part them.",
    "stray": "This piece may be no vessel. Accept to delete it.",
}


@dataclass(frozen=True, eq=False)
class Proposal:
    """A likely mistake.

    Attributes
    ----------
    kind : str
        "gap", "contact" or "stray".
    edit : Edit
        What mends it.
    chance : float
        How often the likes of it were mistakes in simulated scans.
    """

    kind: str
    edit: Edit
    chance: float

    @property
    def text(self) -> str:
        """What may be wrong, and what accepting does."""
        return WORDS[self.kind]

    @property
    def point(self) -> tuple[float, ...]:
        """The voxel coordinates to look at."""
        return tuple(float(along.mean()) for along in self.edit.index)

    @property
    def extent(self) -> int:
        """The most voxels that the mend spans along one axis."""
        return max(int(np.ptp(along)) + 1 for along in self.edit.index)


def proposing(
    mask: np.ndarray,
    measurements: "morphometry.Measurements",
    *,
    image: Any = None,
    probability: Any = None,
    corrections: np.ndarray | None = None,
    limit: int = 50,
) -> Work[list[Proposal]]:
    """Find likely gaps, false contacts and stray pieces.

    No two of the proposals conflict, so any of them can be accepted, in any order.

    Parameters
    ----------
    mask : array of bool
    measurements : Measurements
        Of this mask. Only the tissue that they cover is searched.
    image, probability : array, optional
        The scan and the model's output, on the mask's grid.
    corrections : array, optional
        Nothing is proposed that would undo one of these.
    limit : int
        The most proposals to return.

    Returns
    -------
    Work of list of Proposal
        In order of their chance times their consequence.
    """
    stage = "Looking for mistakes"
    yield Progress(stage, 0)
    survey = Survey(mask, measurements, probability)
    likely: list[tuple[float, Suspect]] = []
    for index, find in enumerate((survey.gaps, survey.strays, survey.contacts) if len(survey.lines) else ()):
        for count, suspect in enumerate(find()):
            if count % 500 == 0:
                yield Progress(stage, index / 6)
            # The model can be sure and wrong, so a telling shape is enough for a place at the list's end.
            if (chance := suspect.chance) >= UNLIKELY or suspect.chance_by_shape >= 3 * UNLIKELY:
                likely.append((chance, suspect))
    likely.sort(key=lambda entry: -entry[0] * entry[1].volume ** WEIGHT)

    images = [given for given in (image, probability) if given is not None]
    taken: list[Suspect] = []
    proposals: list[Proposal] = []
    for chance, suspect in likely:
        if len(proposals) >= limit:
            break
        if any(_conflict(suspect, other) for other in taken):
            continue
        yield Progress(stage, 0.5 + len(proposals) / limit / 2)
        edit = mend(survey, suspect, images)
        if edit is None or not len(edit.values):
            continue
        if corrections is None or not corrections[edit.index].any():
            taken.append(suspect)
            proposals.append(Proposal(suspect.kind, edit, chance))
    return proposals


def _conflict(first: Suspect, second: Suspect) -> bool:
    """Whether two mends use the same end or junction, or one deletes a piece that the other works on."""
    deletes = "stray" in (first.kind, second.kind)
    return bool(first.ends & second.ends or (deletes and first.pieces & second.pieces))


def mend(survey: Survey, suspect: Suspect, images: list[Any]) -> Edit | None:
    """What would put a suspect right, if anything can."""
    mask, spacing = survey.mask, survey.spacing
    if suspect.kind == "gap":
        return bridge(mask, spacing, suspect.anchors, images)
    position = nearest_vessel(mask, spacing, suspect.positions[len(suspect.positions) // 2])
    if position is None:
        return None
    if suspect.kind == "contact":
        return cut_at(mask, spacing, position)
    patch = Patch.around(mask, spacing, suspect.positions, suspect.volume ** (1 / 3) + 6)
    piece = patch.piece(position)
    # A piece that goes on beyond its centrelines is part of a vessel outside the measured tissue.
    return None if patch.reaches_out(piece) else patch.edit(piece, NOT_VESSEL)
