"""Skin and tumour scans from a simulator that shares no code with `napari_vangan.synth`.

Nothing is designed or tuned on these: they are for the final score. Vessels are splines along a Delaunay
graph, and the image is a convolution with a point spread function that is built in space, not in k-space.
"""

import numpy as np
from scipy import interpolate, ndimage, signal, sparse, spatial

SHAPE = (104, 144, 144)
VOXEL_UM = 15


def surface_of(kind, rng):
    y, x = np.mgrid[-1 : 1 : SHAPE[1] * 1j, -1 : 1 : SHAPE[2] * 1j]
    if kind == "tumour":
        return 8 + 34 * (1 - np.cos(np.minimum(np.hypot(y, x), 1.3) * np.pi / 1.3)) / 2
    return 20 + rng.uniform(-8, 8) * y + rng.uniform(-8, 8) * x + 2 * np.sin(3 * x + rng.uniform(0, 6))


def web(count, depths, rng):
    """Knots, and the edges of their shortest spanning tree with a fifth of the other short ones."""
    knots = np.column_stack([rng.uniform(*depths, count), rng.uniform(-6, SHAPE[1] + 6, (count, 2))])
    triangles = spatial.Delaunay(knots[:, 1:]).simplices
    edges = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    lengths = np.linalg.norm(knots[edges[:, 0]] - knots[edges[:, 1]], axis=1)
    tree = sparse.csgraph.minimum_spanning_tree(sparse.coo_array((lengths, edges.T), (count, count)))
    more = edges[(rng.random(len(edges)) < 0.2) & (lengths < np.percentile(lengths, 75))]
    return knots, np.unique(np.vstack([np.transpose(tree.nonzero()), more]), axis=0)


def vessels_under(base, rng):
    (fine, fine_edges), (deep, deep_edges) = web(45, (6, 18), rng), web(7, (34, 52), rng)
    links = [(knot, fine[np.argsort(np.linalg.norm(fine - knot, axis=1))[4]]) for knot in deep[:4]]
    mask = np.zeros(SHAPE, bool)
    for ends, radius in ((fine[fine_edges], rng.uniform(1.6, 2.1)), (links, 2.3), (deep[deep_edges], 4.5)):
        lines = np.ones(SHAPE, bool)
        for a, b in ends:
            through = np.linspace(a, b, 4)
            through[1:3] += rng.normal(0, 0.06, (2, 3)) * np.linalg.norm(b - a) * (0.4, 1, 1)
            path = interpolate.CubicSpline(range(4), through)(np.linspace(0, 3, 400))
            path[:, 0] += ndimage.map_coordinates(base, path[:, 1:].T, order=1, mode="nearest")
            voxels = np.rint(path).astype(int)
            lines[tuple(voxels[((voxels >= 0) & (voxels < SHAPE)).all(axis=1)].T)] = False
        mask |= ndimage.distance_transform_edt(lines) <= radius
    return mask


def point_spread(rng):
    """A pulse of one and a half cycles, summed over the detector's directions."""
    z, y, x = np.ogrid[-10:11, -10:11, -10:11]
    width, kernel = rng.uniform(1.1, 1.6), 0
    for tilt in np.radians(rng.uniform(32, 45)) * np.sqrt(np.linspace(0.03, 1, 8)):
        for turn in np.arange(24) * np.pi / 12:
            lag = (z * np.cos(tilt) + np.sin(tilt) * (y * np.sin(turn) + x * np.cos(turn))) / width
            kernel = kernel + (1 - lag**2) * np.exp(-(lag**2) / 2)
    return kernel * np.exp(-(y**2 + x**2) / 40)


def scan(kind, melanin, seed):
    """A scan, its true mask, and the depths of the surface and of the epidermis' base in voxels."""
    rng = np.random.default_rng(seed)
    surface = surface_of(kind, rng)
    base = surface + (2.5 if kind == "tumour" else rng.uniform(4, 8))
    mask, z = vessels_under(base, rng), np.arange(SHAPE[0])[:, None, None]
    pigment = ndimage.gaussian_filter(rng.gamma(0.4, 2.5, SHAPE), 0.8) * ((z > surface) & (z < base))
    light = np.exp(
        -np.maximum(z - surface, 0) / 50 - 0.12 * ndimage.uniform_filter1d(mask * 8.0, 8, 0, origin=3)
    )
    kernel = point_spread(rng)
    blood, skin = (signal.fftconvolve(each * light, kernel, "same") for each in (mask, melanin * pigment))
    image = (blood + skin) / np.percentile(blood[mask], 98) + rng.normal(0, 0.025, SHAPE)
    return np.abs(signal.hilbert(image, axis=0)).astype(np.float32), mask, surface, base
