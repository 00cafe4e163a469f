"""The core of each path: the stretch, clear of junctions and tips, where it is a plain tube.

Thinning is least reliable at a path's ends, and a section there takes in the neighbouring vessels.
So diameters and directions come from the core, and the ends are then rebuilt from it.
"""

from dataclasses import dataclass

import numpy as np

from napari_vangan.morphometry import territory
from napari_vangan.morphometry.curves import Curves, norm, ratio, unit
from napari_vangan.morphometry.graph import Graph
from napari_vangan.morphometry.grid import Grid
from napari_vangan.morphometry.sections import FINE, Sections, diameter, sections, tips
from napari_vangan.progress import Progress, Work

TAPER = 0.25  # a tip, or a bump on it, widens by more than this much radius per length
# Each length is the greatest of so many voxels, so many of a voxel's longest side, and so many radii.
STEP_VOXELS, STEP_SIDES, STEP_RADII = 0.77, 0.23, 0.25  # between sections: out of step with the voxels
SMOOTHING_SIDES, SMOOTHING_RADII = 1.5, 0.6  # the σ of the Gaussian along a centreline
DIRECTION_SIDES, DIRECTION_RADII = 6, 4  # the stretch over which a vessel's direction is taken

RAY_RADII = 5  # the longest ray of a section
PARTING_RADII = 8  # the furthest from their junction that two branches can share their sections
WEDGE_RADII = 12  # the longest wedge that the border can leave of a slanting vessel
WEDGE_REACHES = 3  # and the longest, over the distance in which the vessel's axis leaves
SHORTEST_CORE = 0.5  # voxels
STEEP = np.cos(np.radians(45))  # a vessel nearer than this to the depth axis has no axial diameter


@dataclass(frozen=True, eq=False)
class Cores:
    lines: Curves  # smooth, through the centroids of the sections
    diameters: np.ndarray
    flattening: np.ndarray  # lateral over axial diameter; NaN for steep vessels and in pictures
    grazing: np.ndarray  # whether the border or the region's edge cuts along it
    headings: np.ndarray  # (paths, 2, 3): the way out of each end
    trust: np.ndarray  # from 0 to 1: whether the core is long enough to give headings
    end_radii: np.ndarray  # (paths, 2)


def scales(grid: Grid, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For vessels of these radii: the step between points, the smoothing, and the longest ray."""
    step = np.maximum(max(STEP_VOXELS, STEP_SIDES * grid.coarsest), STEP_RADII * radii)
    sigma = np.maximum(SMOOTHING_SIDES * grid.coarsest, SMOOTHING_RADII * radii)
    return step, sigma, RAY_RADII * radii + grid.coarsest


def direction_spans(grid: Grid, diameters: np.ndarray) -> np.ndarray:
    return np.maximum(DIRECTION_RADII * diameters / 2, DIRECTION_SIDES * grid.coarsest)


def finding_cores(grid: Grid, graph: Graph) -> Work[Cores]:
    marks = territory.marks(graph)
    step, sigma, limits = scales(grid, graph.mean_radii)
    yield Progress("Measuring vessels", 0.2)
    rough = graph.paths.resampled(step).smoothed(sigma)
    cuts = sections(grid, rough, limits, marks)
    trim, crowded = _clear_of_ends(graph, rough, cuts)
    trim = _clear_of_border(grid, graph, rough, cuts, trim)
    lines = _moved_and_trimmed(rough, _centred(rough, cuts, graph.mean_radii), step, trim).smoothed(sigma)

    yield Progress("Measuring vessels", 0.6)
    cuts = sections(grid, lines, limits, marks, FINE)
    level = np.abs(lines.tangents[:, 0]) < STEEP
    lateral, axial = (lines.mean(spread, level & (grid.ndim == 3)) for spread in cuts.spreads.T)
    diameters = lines.mean(diameter(np.maximum(cuts.sizes, _least_size(grid)), grid.ndim))
    # Neighbours claim much of a path that is never clear of them, but it is as wide as its narrowest ball.
    diameters[crowded] = np.maximum(diameters, 2 * graph.paths.min(graph.radii) - 0.5)[crowded]
    span = direction_spans(grid, diameters)
    near = lines.from_ends <= span[lines.owner, None] / 2
    end_radii = diameter(np.column_stack([lines.mean(cuts.sizes, end) for end in near.T]), grid.ndim) / 2
    grazing = lines.sum(cuts.cut) > 0

    lines = lines.moved(_centred(lines, cuts, graph.mean_radii)).resampled(step).smoothed(sigma)
    # From none, for a core of a sixth of the span, to full for one of half of it.
    trust = np.clip(3 * lines.lengths / span - 0.5, 0, 1) * ~crowded
    headings = _headings(lines, np.zeros_like(trim), np.where(graph.free, 0.5, 1) * span[:, None])
    by_chord = (trust == 0) & (graph.nodes[:, 0] != graph.nodes[:, 1])
    headings[by_chord] = unit(rough.ends - rough.ends[:, ::-1])[by_chord]
    flattening = np.sqrt(ratio(np.where(lateral > 0, lateral, np.nan), axial))
    return Cores(lines, diameters, flattening, grazing, headings, trust, end_radii)


def _centred(lines: Curves, cuts: Sections, radii: np.ndarray) -> np.ndarray:
    """Each point, moved by at most a radius towards the centroid of a section that is all its own."""
    shares = np.minimum(1, radii[lines.owner] / np.maximum(norm(cuts.shifts), 1e-9)) * ~cuts.shared
    return lines.points + cuts.shifts * shares[:, None]


def _least_size(grid: Grid) -> float:
    """No vessel is thinner than a line of voxels that touch at their corners."""
    sides = grid.spacing[-grid.ndim :]
    return float(sides.prod() / norm(sides))


def _moved_and_trimmed(lines: Curves, points: np.ndarray, step: np.ndarray, trim: np.ndarray) -> Curves:
    """`lines` moved to new `points` and trimmed, with `trim` measured before the move."""
    moved = lines.moved(points)
    spacing = np.maximum(lines.lengths, 1e-9) / (lines.counts - 1)
    ends = np.rint(trim / spacing[:, None] + 1e-6).astype(np.intp).clip(0, lines.counts[:, None] - 1)
    start, stop = moved.from_ends[lines.first + ends[:, 0], 0], moved.from_ends[lines.last - ends[:, 1], 1]
    # A core with no length would have no direction to take its sections across.
    room = np.maximum(moved.lengths - SHORTEST_CORE, 0) / np.maximum(start + stop, 1e-9)
    return moved.resampled(step, np.column_stack([start, stop]) * np.minimum(room, 1)[:, None])


def _headings(lines: Curves, trim: np.ndarray, span: np.ndarray) -> np.ndarray:
    """The way out of each end, over `span` of what `trim` leaves, and never over no length at all."""
    outer = np.minimum(trim, lines.lengths[:, None] - SHORTEST_CORE)
    inner = np.maximum(np.minimum(trim + span, lines.lengths[:, None] - trim[:, ::-1]), outer + SHORTEST_CORE)
    return unit(lines.inside_ends(outer) - lines.inside_ends(inner))


def _clear_of_ends(graph: Graph, rough: Curves, cuts: Sections) -> tuple[np.ndarray, np.ndarray]:
    """How much to leave out at each end, (paths, 2), and which paths have no section of their own."""
    paths, owner = graph.paths, rough.owner
    trim = np.where(graph.free, 0, graph.end_radii)
    shrink = rough.lengths / paths.lengths
    beyond = (paths.from_ends * shrink[paths.owner, None] >= trim[paths.owner]).all(axis=1)
    for end in (0, 1):  # a tip lasts for as long as the vessel widens quickly
        back = paths.from_ends[:, end] * shrink[paths.owner]
        widest = paths.argmin(TAPER * back - graph.radii, beyond | (back == 0))
        trim[:, end] = np.where(graph.free[:, end], back[widest], trim[:, end])

    # Branches that part at a narrow angle share their sections for several radii.
    plain = (rough.from_ends >= trim[owner]).all(axis=1) & ~cuts.shared & (cuts.sizes > 0)
    crowded = rough.sum(plain) == 0
    parted = np.column_stack([rough.min(back, plain) for back in rough.from_ends.T])
    parted = np.minimum(parted + 0.5 * graph.mean_radii[:, None], PARTING_RADII * graph.end_radii)
    trim = np.where(graph.free | crowded[:, None], trim, parted)
    loops = graph.nodes[:, 0] == graph.nodes[:, 1]
    trim[loops] = np.minimum(trim, rough.lengths[:, None] / 4)[loops]
    trim[rough.closed] = 0
    return trim * np.minimum(1, rough.lengths / np.maximum(trim.sum(axis=1), 1e-9))[:, None], crowded


def _clear_of_border(grid: Grid, graph: Graph, rough: Curves, cuts: Sections, trim: np.ndarray) -> np.ndarray:
    """Where a vessel leaves at a slant, thinning follows the wedge that is left of it. Leave that out too."""
    whole = ~cuts.cut & (rough.from_ends >= trim[rough.owner]).all(axis=1)
    further = np.column_stack([rough.min(back, whole) for back in rough.from_ends.T])
    radii = -graph.paths.min(-graph.radii)
    wedge = graph.free & (further > trim) & (further < WEDGE_RADII * radii[:, None])
    further = np.where(wedge, further, trim)
    headings = _headings(rough, further, np.maximum(2 * radii, 4 * grid.coarsest)[:, None])
    starts = rough.inside_ends(further)
    radii = np.column_stack([radii, radii])[wedge]
    reaches, leaves = tips(grid, starts[wedge], headings[wedge], radii)
    # The axis leaves partway along a wedge. If it leaves far sooner, the vessel only runs along the border.
    wedge[wedge] = leaves & (further[wedge] < WEDGE_REACHES * reaches + radii)
    return np.where(wedge, further, trim)
