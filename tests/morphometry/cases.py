"""Drawn vessels with known answers, and their scores, for the tests and the accuracy benchmark."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
from scipy import ndimage
from scipy.optimize import brentq
from skimage.measure import euler_number

from napari_vangan.morphometry import measure

from .drawn import VOXEL, draw, helix, lattice, line, ring, star, turned

COUNTS = ("components", "loops", "junctions", "segments")
TOTALS = (*COUNTS, "total_length_um", "mean_diameter_um", "cylinder_volume_mm3", "surface_area_mm2")
THIN = 5  # voxels of radius
# Such a vessel meets the voxels alike all along, so its drawn area does not average out to the ideal one.
IN_LINE = ("along a diagonal", "level ring")


def vessels(radius, seed=0):
    """(kind, tube) pairs. The seed turns those that are not in line with the voxels."""
    length = max(40, 8 * radius)
    for way in np.array([(1, 0, 0), (0, 0, 1), (0, 1, 1), (1, 0, 1), (1, 1, 1)]):
        kind = "along an axis" if way.sum() == 1 else "along a diagonal"
        yield kind, line((0, 0, 0), length * way / np.linalg.norm(way), radius)
    yield "oblique", turned([line((0, 0, 0), (0, 0, length), radius)], seed)[0]
    coil = helix(2 * radius + 6, 4 * radius + 12, 1.25, radius)
    yield from (("helical", tube) for tube in (coil, *turned([coil], seed + 1)))
    loop = ring(2 * radius + 8, radius)
    yield "level ring", loop
    yield "tilted ring", turned([loop], seed + 2)[0]


def errors(kind, tube, voxel_size, offset):
    """Percent errors, and whether the counts are right.

    `diameter` and `surface` are scored against the ideal tube or, for a thin one along an axis, the circle
    with the area of its drawn section. Those `_as_drawn` are scored against the tube with the drawn volume.
    """
    mask = draw([tube], voxel_size, offset)
    volume = mask.sum() * np.prod(voxel_size)
    drawn = replace(
        tube, radius=brentq(lambda r: replace(tube, radius=r).volume - volume, 0, 2 * tube.radius)
    )
    if kind == "along an axis" and tube.radius <= THIN * VOXEL:
        axis = np.ptp(tube.points, axis=0).argmax()
        area = mask.any(axis=axis).sum() * np.prod(np.delete(voxel_size, axis))
        tube = replace(tube, radius=np.sqrt(area / np.pi))
    summary = measure(mask, voxel_size).summary
    diameter, surface = summary["mean_diameter_um"], summary["surface_area_mm2"] * 1e6
    return {
        "length": 100 * (summary["total_length_um"] / tube.length - 1),
        "diameter": 100 * (diameter / (2 * tube.radius) - 1),
        "surface": 100 * (surface / tube.surface - 1),
        "diameter_as_drawn": 100 * (diameter / (2 * drawn.radius) - 1),
        "surface_as_drawn": 100 * (surface / drawn.surface - 1),
        "exact": counts(summary) == (1, int(tube.is_ring), 0, 1),
    }


def networks(radius):
    """Name: (tubes, COUNTS). All but the lattice lie in one plane."""
    arm, thin = 5 * radius + 8, max(radius / 2, 2)
    loop, rails = ring(arm, radius), [line((0, y, -arm), (0, y, 2 * arm), radius) for y in (0, arm)]
    return {
        "T": (star((0, arm, radius), (180, arm, radius), (90, arm, radius)), (1, 0, 1, 3)),
        "side branch": (star((0, arm, radius), (180, arm, radius), (60, arm, thin)), (1, 0, 1, 3)),
        "Y": (
            star((180, arm, radius), *((turn, arm, max(0.8 * radius, 2)) for turn in (35, -35))),
            (1, 0, 1, 3),
        ),
        "X": (star(*((turn, arm, radius) for turn in (0, 90, 180, 270))), (1, 0, 1, 4)),
        "ring with a tail": ([loop, line((0, 0, arm), (0, 0, 2 * arm), radius)], (1, 1, 1, 2)),
        "ladder": ([*rails, *(line((0, 0, x), (0, arm, x), radius) for x in (0, arm))], (1, 1, 4, 8)),
        "two vessels": (rails, (2, 0, 0, 2)),
        "lattice": (lattice(4 * radius + 6, radius), (1, 28, 27, 54)),
    }


def counts(summary):
    return tuple(summary[key] for key in COUNTS)


def betti(mask):
    """Components and loops, by SciPy and scikit-image."""
    components = ndimage.label(mask, np.ones((3,) * mask.ndim))[1]
    cavities = ndimage.label(np.pad(~mask, 1, constant_values=True))[1] - 1 if mask.ndim == 3 else 0
    return components, components + cavities - euler_number(mask, connectivity=mask.ndim)


def random_mask(shape, fraction, blur, seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), blur)
    return field > np.quantile(field, 1 - fraction)


def turns(mask, voxel_size):
    """(mask, voxel size) for every combination of flips and quarter turns."""
    for order, flips in product(permutations(range(mask.ndim)), product((False, True), repeat=mask.ndim)):
        yield np.flip(mask, np.flatnonzero(flips)).transpose(order), [voxel_size[axis] for axis in order]
