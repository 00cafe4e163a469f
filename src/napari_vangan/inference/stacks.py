"""Running the fast generator over a stack."""

from collections.abc import Callable
from typing import Any

import numpy as np

from napari_vangan.inference.cubes import Cubes
from napari_vangan.inference.tiling import Box, Tile, TileDone, overlap, sides, tiled, within
from napari_vangan.progress import Progress, Work

HALO = 32
TILE_VOXELS = {"cpu": 17_000_000, "mps": 17_000_000, "cuda": 64_000_000}


def segmenting_stack(
    cubes: Cubes, predict: Callable[[np.ndarray], np.ndarray], region: Box, out: Any, tile_voxels: int
) -> Work[None]:
    wanted = within(overlap(region, cubes.box), cubes.box)
    if 0 in sides(wanted) or not cubes.levels.scale:
        return

    def process(tile: Tile) -> Box:
        part = overlap(cubes.to_scan.covered(tile.keep), wanted)
        where = cubes.in_image(part)
        if 0 not in sides(part):
            found = cubes.to_scan(predict(cubes[tile.read]), tile.read, part)
            out[where] = found if cubes.shape == sides(cubes.box) else np.minimum(found, 1, out=found)
        return where

    # Where the scan's own voxels are much finer than the cubes, it is they that fill memory.
    finer = max(np.prod(sides(cubes.box)) / np.prod(cubes.shape) / 5, 1)
    for where, done in tiled(
        process, cubes.shape, cubes.to_scan.needs(wanted), int(tile_voxels / finer), HALO
    ):
        yield Progress("Segmenting", done, TileDone(out, where))
