"""Cutting an image of any number of axes into tiles whose halos are real neighbouring voxels."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, TypeVar

from napari_vangan.errors import InputError

T = TypeVar("T")
Box = tuple[slice, ...]
ALIGN = 16  # the networks' coarsest stride: tiles start on its multiples, so all see the same grid


@dataclass(frozen=True)
class Tile:
    keep: Box  # the part whose result is used
    read: Box  # that part and its halo


@dataclass(frozen=True, eq=False)
class TileDone:
    """The detail of segmenting's progress."""

    probabilities: Any  # the whole result so far
    where: Box  # the part just finished


def sides(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def within(inner: Box, outer: Box) -> Box:
    """`inner` counted from the corner of `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def overlap(first: Box, second: Box) -> Box:
    starts = [max(a.start, b.start) for a, b in zip(first, second, strict=True)]
    return tuple(slice(s, max(s, min(a.stop, b.stop))) for s, a, b in zip(starts, first, second, strict=True))


def plan(shape: Sequence[int], region: Box, budget: int, halo: int) -> list[Tile]:
    """Few and even tiles that cover `region`, each reading at most `budget` voxels if that can be done."""

    def cuts(axis: int, count: int) -> list[tuple[slice, slice]]:
        start, stop = region[axis].start, region[axis].stop
        inner = {round((start + (stop - start) * i / count) / ALIGN) * ALIGN for i in range(1, count)}
        edges = [start, *sorted(edge for edge in inner if start < edge < stop), stop]
        return [
            (
                slice(a, b),
                slice(max(a - halo, 0) // ALIGN * ALIGN, min(-(-(b + halo) // ALIGN) * ALIGN, shape[axis])),
            )
            for a, b in pairwise(edges)
        ]

    counts = [1] * len(shape)
    while True:
        axes = [cuts(axis, count) for axis, count in enumerate(counts)]
        longest = [max(read.stop - read.start for _, read in pieces) for pieces in axes]
        lengths = [side / count for side, count in zip(sides(region), counts, strict=True)]
        if math.prod(longest) <= budget or max(lengths) <= ALIGN:
            return [Tile(*map(tuple, zip(*pieces, strict=True))) for pieces in product(*axes)]
        counts[lengths.index(max(lengths))] += 1


def tiled(
    process: Callable[[Tile], T], shape: Sequence[int], region: Box, budget: int, halo: int
) -> Iterator[tuple[T, float]]:
    """Yield each tile's result and the share done. When memory runs out, go on with smaller tiles."""
    from napari_vangan.inference.devices import out_of_memory

    waiting, done = deque(plan(shape, region, budget, halo)), 0
    while waiting:
        tile = waiting[0]
        try:
            result = process(tile)
        except (RuntimeError, MemoryError) as error:
            if not out_of_memory(error):
                raise
            budget = math.prod(sides(tile.read)) // 2
            if len(plan(shape, tile.keep, budget, halo)) == 1:
                raise InputError("Memory ran out even on the smallest tile: close other programs.") from None
            waiting = deque(small for large in waiting for small in plan(shape, large.keep, budget, halo))
            continue
        done += math.prod(sides(waiting.popleft().keep))
        yield result, done / math.prod(sides(region))
