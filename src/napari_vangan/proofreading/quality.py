"""How far to trust a mask, with no label to compare it with."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_vangan.progress import Progress, Work
from napari_vangan.proofreading import fitted
from napari_vangan.proofreading.shapes import Shapes, shapes
from napari_vangan.proofreading.spacing import Size

if TYPE_CHECKING:
    from napari_vangan.inference import Segmentation

POOR, GOOD = 0.55, 0.74  # the verdict changes at these scores; GOOD is midway between F1s of 0.6 and 0.88
TUBES = (0, 0.35, 0.55, 0.8)  # the shares of tubes at which shape alone allows a score of 0, POOR, GOOD and 1
CLEAN = 10  # noise hides vessels if the brightest stand less than this many deviations above it
SAMPLE = 100_000  # voxels that the noise is estimated from


class Reason(str):
    """A finding in one sentence, followed by what to try."""

    @property
    def finding(self) -> str:
        return self[: self.find(". ") + 1] or str(self)

    @property
    def advice(self) -> str:
        return self.partition(". ")[2]


@dataclass(frozen=True)
class Quality:
    """How far to trust a mask.

    Attributes
    ----------
    score : float
        From 0 to 1. For a segmented scan it estimates the F1 against the true vessels. For a mask that was
        given, it says only how much like a network of tubes the mask is.
    verdict : str
        "good", "check" or "poor".
    reasons : tuple of str
        Why the verdict is not "good". Each has a `finding`, and `advice` on what to try.
    """

    score: float
    verdict: str
    reasons: tuple[Reason, ...] = ()

    def __str__(self) -> str:
        return f"{self.verdict} ({self.score:.2f})"

    def to_dict(self) -> dict[str, Any]:
        return {"score": self.score, "verdict": self.verdict, "reasons": list(map(str, self.reasons))}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Quality":
        return cls(float(stored["score"]), str(stored["verdict"]), tuple(map(Reason, stored["reasons"])))


def assessing(
    mask: np.ndarray,
    voxel_size: Size = None,
    *,
    image: Any = None,
    segmentation: "Segmentation | None" = None,
) -> Work[Quality]:
    """Judge a mask by its shape, by how sure the model was of it, and by the scan's noise.

    Parameters
    ----------
    mask : array of bool
        (z, y, x) or (y, x).
    voxel_size : sequence of float, optional
        Only the voxels' shape matters. By default they are cubes.
    image : array, optional
        The scan. Without it, a stack is taken to have little noise.
    segmentation : Segmentation, optional
        What the mask was thresholded from. A mask without one is judged by its shape alone.

    Returns
    -------
    Work of Quality
    """
    yield Progress("Checking the mask", 0)
    if not mask.any():
        return Quality(
            0.0, "poor", (Reason(_EMPTY if segmentation else "The mask is empty. Check the file."),)
        )
    made_of = shapes(mask, voxel_size)
    score = float(np.interp(made_of.tubes, TUBES, (0, POOR, GOOD, 1)))
    reasons = [_misshapen(made_of, segmentation is not None)] if score < GOOD else []
    if segmentation is not None:
        yield Progress("Checking the mask", 0.5)
        found = evidence(mask, segmentation, image, made_of)
        expected = fitted.predict("stack" if mask.ndim == 3 else "picture", found)
        if expected < GOOD:
            reasons += _doubts(found)
        score = min(score, expected)
    score = np.floor(score * 100) / 100  # so that the score as it is shown agrees with the verdict
    verdict = "good" if score >= GOOD else "check" if score >= POOR else "poor"
    return Quality(float(score), verdict, tuple(map(Reason, reasons)))


def evidence(mask: np.ndarray, segmentation: "Segmentation", image: Any, made_of: Shapes) -> dict[str, float]:
    """The terms of the fitted rule. The confidence is the F1 that the probabilities themselves expect."""
    within = total = 0.0
    for start in range(0, len(mask), step := max(2**22 // mask[0].size, 1)):  # a lazy array is read in parts
        part = np.asarray(segmentation.probability[start : start + step])
        within += float(part[mask[start : start + step]].sum())
        total += float(part.sum())
    confidence = 2 * within / (np.count_nonzero(mask) + total)
    found = {"confidence": fitted.log_odds(confidence), "tubes": made_of.tubes}
    if mask.ndim == 3:  # the model cannot be unsure of a vessel that noise hides altogether
        dark = getattr(segmentation.acquisition, "vessels", "") == "dark"
        found["noise"] = (
            0 if image is None else float(np.log(CLEAN / np.clip(_contrast(image, dark), 1, CLEAN)))
        )
    return found


_EMPTY = (
    "No vessels were found. Check that the scan shows some, and that the channel and the settings for "
    "segmenting suit it."
)


def _misshapen(made_of: Shapes, segmented: bool) -> str:
    if made_of.sheets > made_of.lumps:
        return (
            f"Only {made_of.tubes:.0%} of the mask is shaped like vessels, and much of it is flat sheets. "
            "Check the voxel size, and whether skin or the walls of wide vessels were taken for vessels."
        )
    advice = "the scan shows vessels, and try a lower threshold" if segmented else "this is a mask of vessels"
    return (
        f"Only {made_of.tubes:.0%} of the mask is shaped like vessels, and much of it is lumps or short "
        f"pieces. Check that {advice}."
    )


def _doubts(found: Mapping[str, float]) -> Iterator[str]:
    if "noise" not in found:
        yield (
            "The model is unsure of parts of this mask. Look at the doubtful places, and check whether the "
            "vessels are set as bright or dark. A sharper or larger picture helps."
        )
        return
    yield (
        "The model is unsure of parts of this mask. Look at the doubtful places, and check the modality and "
        "the direction of depth. If they are right, correct a few places and teach the model."
    )
    if (contrast := CLEAN / np.exp(found["noise"])) < 0.8 * CLEAN:
        yield (
            f"The scan is noisy: its brightest parts are only {contrast:.0f} times the noise, so faint "
            "vessels may be missing. Average more pulses or frames, or measure only the shallower depths."
        )


def _contrast(image: Any, dark: bool) -> float:
    from napari_vangan.inference.normalise import estimate_levels

    step = max(int(np.sqrt(np.prod(image.shape) / SAMPLE)), 1)
    levels = estimate_levels(np.asarray(image[::step, ::step]).reshape(-1, image.shape[2]), dark=dark)
    return abs(levels.bright) / levels.noise if levels.noise else np.inf
