"""Growing a network of each kind of vessel."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.synth import beds
from napari_vangan.synth.grammar import Grower, Vessels
from napari_vangan.synth.network import Network
from napari_vangan.synth.tissue import Tissue, shape_layers

MAX_VOXELS = 200_000_000


def grow(
    shape: Sequence[int], vessels: Vessels, seed: int | np.random.Generator = 0, tissue: Tissue | None = None
) -> Network:
    """Grow vessels in a box.

    Parameters
    ----------
    shape : three ints
        The box, as (z, y, x).
    vessels : Vessels
        What to grow.
    seed : int or numpy.random.Generator
        Fixes the network.
    tissue : Tissue, optional
        A surface under water, which the vessels lie below and follow.

    Returns
    -------
    Network
    """
    if len(shape) != 3 or min(shape) < 3 or math.prod(shape) > MAX_VOXELS:
        raise InputError(f"Give three sides of 3 voxels or more, and at most {MAX_VOXELS:,} voxels in all.")
    rng = np.random.default_rng(seed)
    network = Network(shape, vessels.top, shape_layers(shape, tissue, rng) if tissue else None)
    grower = Grower(network, vessels, rng)
    if grower.full():
        return network
    if vessels.kind == "capillaries":
        beds.capillary_bed(grower)
    elif vessels.kind == "tangle":
        beds.tangle(grower)
    elif vessels.kind == "strings":
        grower.fill(grower.string)
    elif vessels.plexus:
        beds.dermis(grower)
    else:
        grower.fill(grower.tree)
    if vessels.patch:
        thinnest, widest = vessels.diameter
        dense = replace(vessels, diameter=(thinnest, min(widest, 2 * thinnest)), touching=True)
        beds.dense_patch(Grower(network, dense, rng))
    return network
