"""The user's scans, parted by the starting model into vessels and background."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from napari_vangan.inference.normalise import estimate_levels
from napari_vangan.inference.predictor import Predictor
from napari_vangan.training import patches
from napari_vangan.training.own_scanner import background_of

LONG = 32  # voxels. A shorter piece of the mask is taken for background, since vessels are connected
POSSIBLE = 0.2  # a probability above which a voxel may be vessel, and is kept out of the background
UNDER_SKIN = 3  # voxels that its signal reaches below it
SKIN = 0.3  # the share of columns with epidermis, above which scans are of skin


def answer_of(predictor: Predictor, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability of vessel, and the mask of the epidermis."""
    vessels, epidermis = predictor(block)
    if epidermis is None:
        return vessels, np.zeros(block.shape, bool)
    doubled = (epidermis > POSSIBLE).repeat(2, 0).repeat(2, 1).repeat(2, 2)
    return vessels, doubled[tuple(map(slice, block.shape))]


class OwnScans:
    """What fine-tuning's F takes from them. Lengths are in voxels, and levels in the segmenter's units.

    Parameters
    ----------
    blocks : sequence of numpy.ndarray
        Normalised parts of the scans.
    answers : sequence of (numpy.ndarray, numpy.ndarray)
        The starting model's `answer_of` each.
    rng : numpy.random.Generator
        For filling the holes in the backgrounds.
    """

    def __init__(
        self,
        blocks: Sequence[np.ndarray],
        answers: Sequence[tuple[np.ndarray, np.ndarray]],
        rng: np.random.Generator,
    ) -> None:
        self.blocks, self.vessels, self.backgrounds = [], [], []
        for block, (probability, epidermis) in zip(blocks, answers, strict=True):
            # The simulator has skin of its own, so all is left out down to just under the user's.
            depths = np.arange(len(block))[:, None, None]
            cover = depths < (epidermis * (depths + UNDER_SKIN)).max(0)
            self.blocks.append(np.where(cover, 0, block))
            occupied = _long_pieces(probability > POSSIBLE)
            self.vessels.append(occupied & (probability > 0.5))
            self.backgrounds.append(_unclipped(background_of(block, occupied | cover, rng), block.min()))
        self.depth = int(np.median([len(block) for block in blocks]))
        self.skin = bool(np.mean([epidermis.any(0).mean() for _, epidermis in answers]) > SKIN)
        levels = [estimate_levels(block[::4, ::4].reshape(-1, block.shape[2])) for block in blocks]
        self.noise = float(np.median([each.noise for each in levels]))
        self.floor = float(np.median([block.min() for block in blocks]))
        self.envelope = _is_envelope(blocks[0])

        values = np.concatenate([block[mask] for block, mask in zip(blocks, self.vessels, strict=True)])
        depths = np.concatenate([mask.nonzero()[0] for mask in self.vessels])
        self.bright = max(float(np.percentile(values, 98)), 0.1) if values.size else 1.0
        self.top = min(float(np.percentile(depths, 0.5)), self.depth / 3) if values.size else 0.0
        self.decay = _decay(depths, values)
        self.fraction = max(float(np.mean([mask.mean() for mask in self.vessels])), 0.01)
        widths = np.concatenate([[4], *map(_widths, self.vessels[:3])])
        thinnest, widest = np.percentile(widths, (15, 97)).clip((3, 6), 60).tolist()
        self.diameters = (thinnest, widest)

    def recorded(self, image: np.ndarray, rng: np.random.Generator, top: int = 0) -> np.ndarray:
        """The image on a piece of the background, which begins at the plane `top`."""
        background = self.backgrounds[rng.integers(len(self.backgrounds))]
        background = background[min(top, max(len(background) - len(image), 0)) :][: len(image)]
        box = patches.random_box(background.shape, image.shape, rng)
        background = patches.mirror_pad(background[box], image.shape)
        if self.envelope:  # powers add, where phases are lost
            return np.hypot(image.clip(0), background - self.floor) + self.floor
        return np.maximum(image + background, self.floor)


def _unclipped(background: np.ndarray, floor: float) -> np.ndarray:
    """Clipped noise lay about as far below the floor as the rest lies above, and dims faint vessels."""
    for plane in background:
        clipped = plane <= floor
        if 0.2 < clipped.mean() < 0.8:
            plane[clipped] = 2 * floor - np.median(plane[~clipped][::4])
    return background


def _is_envelope(block: np.ndarray) -> bool:
    """An envelope's noise (Rayleigh's) ends twice as far below its median as its lowest sixth does.

    Signed noise reaches over three times as far, and clipped noise piles up at its end.
    """
    end, sixth, median = np.percentile(block[::2, ::2, ::2], (0.05, 16, 50))
    return bool(1.3 * (median - sixth) < median - end < 2.7 * (median - sixth))


def _long_pieces(mask: np.ndarray) -> np.ndarray:
    """A piece that leaves the block is taken to go on as far again."""
    pieces = ndimage.label(mask, np.ones((3, 3, 3)))[0]
    ends = np.array([[(side.start, side.stop) for side in box] for box in ndimage.find_objects(pieces)])
    low, high = ends.reshape(-1, 3, 2).transpose(2, 0, 1)
    lengths = np.linalg.norm(high - low, axis=1) * (1 + ((low == 0) | (high == mask.shape)).any(1))
    return np.append(False, lengths >= LONG)[pieces]


def _widths(mask: np.ndarray) -> np.ndarray:
    """Diameters, at places along the middle of the vessels."""
    radii = ndimage.distance_transform_edt(mask).astype(np.float32)
    return 2 * radii[mask & (radii >= ndimage.maximum_filter(radii, 3))]


def _decay(depths: np.ndarray, values: np.ndarray) -> float:
    """The depth over which the brightest vessels fade to 1/e."""
    layers = [layer for layer in np.unique(depths // 8) if np.count_nonzero(depths // 8 == layer) > 200]
    if len(layers) < 3:
        return np.inf
    peaks = np.array([np.percentile(values[depths // 8 == layer], 98) for layer in layers])
    slope = np.polyfit(8 * np.array(layers), np.log(peaks.clip(1e-3)), 1)[0]
    return max(-1 / slope, 20) if slope < 0 else np.inf
