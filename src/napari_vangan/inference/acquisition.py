"""Finding how a stack was taken and stored: its modality, depth direction, contrast and working scale."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from napari_vangan.inference import views
from napari_vangan.inference.isotropic import IsotropicView, content
from napari_vangan.inference.resampling import TOLERANCE
from napari_vangan.inference.tiling import Box
from napari_vangan.settings import (
    DEPTH_DIRECTIONS,
    MODALITIES,
    Acquisition,
    PictureAcquisition,
    Settings,
    VoxelSize,
)

if TYPE_CHECKING:
    from napari_vangan.inference.predictor import Predictor

T = TypeVar("T")
Found = TypeVar("Found", bound=Acquisition | PictureAcquisition)
PLACES = 12  # that are looked at
USUAL = 2.0  # the log odds, before a scan is seen, of the usual contrast, scale or depth against another
CONTRASTS = ("bright", "dark")


def find_acquisition(
    image: Any,
    voxel_size: VoxelSize | None,
    settings: Settings,
    predictor: "Predictor",
    box: Box | None = None,
) -> Acquisition:
    """The settings that are given, and the acquisition network's choice of the rest.

    A model with no such network learned from scans as they were stored, so it is given them that way.
    """
    from napari_vangan.models.acquisition import SCALES

    given = {
        name: value
        for name, value in settings.of("segment").items()
        if name != "model" and value not in (None, "auto")
    }
    if len(predictor.modalities) == 1:
        given.setdefault("modality", predictor.modalities[0])
    found = replace(Acquisition(predictor.modalities[0]), **given)
    if predictor.acquisition_net is None or len(given) == len(astuple(found)):
        return found
    box, axis = box or content(image), _likely_depth_axis(voxel_size)
    places = views.striking_places(image, np.linspace(0, 1, PLACES), box)

    def look(acquisition: Acquisition) -> Any:
        # Cubes of the likely lateral spacing, but in the stored order.
        lateral = min(np.delete(voxel_size, axis)) / min(voxel_size[1:]) if voxel_size else 1
        stored = replace(acquisition, depth="+z", scale=acquisition.scale * lateral)
        view = IsotropicView(image, voxel_size, stored, wide=True, box=box, sample=views.SAMPLE)
        return predictor.evidence(views.views_of(view, places)) if view.levels.scale else None

    if (evidence := look(found)) is None:
        return found
    first = found
    chosen: dict[str, Any] = {
        "vessels": _best(CONTRASTS, evidence.vessels, "bright"),
        "scale": _best(SCALES, evidence.scale, 1),
    }
    found = replace(found, **chosen | given)
    if found != first:  # the rest shows best in the picture that the segmenter will see
        evidence = look(found) or evidence
    known = [evidence.modality[MODALITIES.index(name)] for name in predictor.modalities]
    chosen = {
        "modality": _best(predictor.modalities, known),
        "depth": _best(DEPTH_DIRECTIONS, evidence.depth, DEPTH_DIRECTIONS[2 * axis]),
    }
    return replace(found, **chosen | given)


def _likely_depth_axis(voxel_size: VoxelSize | None) -> int:
    """Scanners step alike in y and x, so an axis whose spacing stands alone is most likely depth."""
    for axis in range(3) if voxel_size else ():
        first, second = np.delete(voxel_size or (), axis)
        if abs(first / second - 1) < TOLERANCE:
            return axis
    return 0


def _best(choices: Sequence[T], logits: Iterable[Any], usual: T | None = None) -> T:
    scores = [float(logit) + USUAL * (choice == usual) for choice, logit in zip(choices, logits, strict=True)]
    return choices[int(np.argmax(scores))]


def consensus(acquisitions: Iterable[Found]) -> Found:
    """One answer for scans of one kind.

    Parameters
    ----------
    acquisitions : iterable of Acquisition, or of PictureAcquisition
        What was found for each scan. There must be one at least.

    Returns
    -------
    Acquisition or PictureAcquisition
        The commonest value of each field. A tie goes to the usual value, and never depends on the order.
    """
    votes, chosen = list(acquisitions), []
    kind: Any = type(votes[0])
    for values, usual in zip(zip(*map(astuple, votes), strict=True), astuple(kind()), strict=True):
        counts = Counter(values)
        chosen.append(max(sorted(counts), key=lambda value: (counts[value], value == usual)))
    return kind(*chosen)
