"""The shape of tissue under water: its surface and its epidermis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_vangan.synth.fields import grain


@dataclass(frozen=True)
class Tissue:
    """Lengths are in voxels."""

    water: float = 8  # over the highest point of the surface
    slope: float = 0.1  # the surface's fall in depth for each voxel across
    dome: float = 0  # the height of a bulge, as over a tumour; negative for a dent
    dome_width: float = 40  # the standard deviation of its bell
    waves: float = 1.5  # the standard deviation of the surface's wrinkles
    wavelength: float = 20  # the distance over which they change
    epidermis: float = 5  # its thickness in depth
    ridges: float = 0.05  # the spread of that thickness, as a share of it


@dataclass(frozen=True, eq=False)
class Layers:
    """The depths at which the epidermis begins and ends, by y and x. The first slice's centre is 0."""

    surface: np.ndarray
    base: np.ndarray

    def epidermis(self, depth: int) -> np.ndarray:
        """The share of each voxel that is epidermis, in a box of `depth` slices."""
        z = np.arange(depth, dtype=np.float32)[:, None, None]
        return np.clip(np.minimum(z + 0.5, self.base) - np.maximum(z - 0.5, self.surface), 0, 1)


def shape_layers(shape: Sequence[int], tissue: Tissue, rng: np.random.Generator) -> Layers:
    """A surface that slopes in a random direction, with its dome near the middle."""
    plane = (1, *shape[1:])
    y, x = np.ogrid[: shape[1], : shape[2]]
    y, x = y - shape[1] * rng.uniform(0.35, 0.65), x - shape[2] * rng.uniform(0.35, 0.65)
    bearing, oval = rng.uniform(0, 2 * np.pi), rng.lognormal(0, 0.15)
    surface = tissue.slope * (y * np.sin(bearing) + x * np.cos(bearing))
    surface -= tissue.dome * np.exp(-0.5 * (np.hypot(y * oval, x / oval) / tissue.dome_width) ** 2)
    surface += tissue.waves * grain(plane, tissue.wavelength, rng)[0]
    surface = (surface - surface.min() + tissue.water).astype(np.float32)
    thickness = tissue.epidermis * np.exp(tissue.ridges * grain(plane, rng.uniform(2, 20), rng)[0])
    return Layers(surface, surface + thickness.astype(np.float32))


def thin_skin(top: float, rng: np.random.Generator) -> Tissue:
    """A nearly level epidermis that fits in the vessel-free `top` of a box."""
    thickness = min(rng.uniform(1.2, 4.5), top / 3)
    return Tissue(
        water=rng.uniform(0.05, 0.5) * (top - thickness),
        slope=0,
        waves=rng.uniform(0, top / 12),
        wavelength=rng.uniform(12, 70),
        epidermis=thickness,
    )
