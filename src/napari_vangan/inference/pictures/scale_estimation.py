"""Whether a picture's vessels are bright or dark, and how wide, from its ridges at every scale."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_vangan.inference.pictures.levels import resized, sample, scaled

SIGMA = 1.4  # of the blur at each level of the pyramid
POINTS = 150_000  # looked at, on a level

USUAL_SIGMA = 3.3  # of the main vessels, at the size where the networks work
WIDEST_SIGMA = 10.0  # that the networks know
DETAILED_SIDE = 640  # shrinking below this would lose the thin vessels among the wide ones
ENLARGED_SIDE = 1400


@dataclass(frozen=True)
class Ridges:
    sigmas: np.ndarray  # in pixels
    bright: np.ndarray  # the strength of the clearest bright ridges at each scale
    dark: np.ndarray


def ridges(grey: np.ndarray, inside: np.ndarray) -> Ridges:
    rows: list[list[float]] = []
    level = grey
    while not rows or min(level.shape) >= 20:
        step = math.ceil(math.sqrt(level.size / POINTS))
        blurred = np.pad(ndimage.gaussian_filter(level, SIGMA, truncate=3), 1, "edge")
        near = [
            [blurred[y:, x:][: level.shape[0] : step, : level.shape[1] : step] for x in range(3)]
            for y in range(3)
        ]
        yy, xx = near[0][1] + near[2][1] - 2 * near[1][1], near[1][0] + near[1][2] - 2 * near[1][1]
        xy = (near[0][0] + near[2][2] - near[0][2] - near[2][0]) / 4
        slope = np.hypot(near[2][1] - near[0][1], near[1][2] - near[1][0]) / 2
        # Blobs curve both ways, and edges and the flanks of vessels slope.
        line = np.minimum(np.abs(yy + xx), np.hypot(yy - xx, 2 * xy)) - slope / SIGMA
        seen = inside[
            np.ix_(*(np.arange(0, m, step) * n // m for n, m in zip(inside.shape, level.shape, strict=True)))
        ]
        signed = sample(np.maximum(line, 0) * -np.sign(yy + xx), seen).astype(float)
        strengths = [np.mean(np.maximum(sign * signed, 0) ** 2) ** 0.5 for sign in (1, -1)]
        rows.append([SIGMA * max(grey.shape) / max(level.shape), *strengths])
        level = resized(level, scaled(level.shape, 0.5**0.5))
    return Ridges(*np.array(rows).T)


def polarity(grey: np.ndarray, inside: np.ndarray, found: Ridges) -> str:
    """The vessels are the stronger kind of ridge."""
    bright, dark = ((strengths**2 / found.sigmas).sum() for strengths in (found.bright, found.dark))
    lead = (bright - dark) / (bright + dark or 1)
    # Gaps between crowded vessels are ridges too, but the background still lies at one end of the range.
    # In a camera's round view, it is the optic disc that sets the range.
    if inside.mean() > 0.95:
        low, middle, high = np.percentile(sample(grey, inside), [1, 50, 99])
        skew = (high + low - 2 * middle) / (high - low or 1)
        lead += 0.6 * (skew - np.clip(skew, -0.25, 0.25))
    return "bright" if lead >= 0 else "dark"


def main_sigma(sigmas: np.ndarray, strengths: np.ndarray) -> float:
    """The scale of the vessels that stand out most."""
    if not strengths.any():
        return USUAL_SIGMA
    weights, octaves = strengths / sigmas**0.25, np.log2(sigmas)
    weights = (weights / weights.max()) ** 6 * (np.abs(octaves - octaves[weights.argmax()]) < 2.2)
    return float(2 ** np.average(octaves, weights=weights))


def zoom(shape: tuple[int, ...], sigma: float) -> float:
    """The factor that brings a picture to the size where the networks work."""
    least = min(DETAILED_SIDE / max(shape), WIDEST_SIGMA / sigma, 1)
    most = min(max(ENLARGED_SIDE / max(shape), 1), 2)
    return min(max(USUAL_SIGMA / sigma, least), most)
