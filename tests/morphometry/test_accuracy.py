from itertools import pairwise, product

import numpy as np
import pytest

from napari_vangan.morphometry import measure

from . import cases
from .drawn import CUBES, FINE_Z, VOXEL, draw, flat, helix, line, ring, roughened, star, turned

SIZES = pytest.mark.parametrize("size", [CUBES, FINE_Z], ids=["cubes", "fine z"])


@SIZES
@pytest.mark.parametrize("radius", [2, 3, 6])
def test_single_vessels(radius, size):
    lengths = []
    for (kind, tube), offset in product(cases.vessels(radius, seed=radius), (0, 0.5)):
        errors = cases.errors(kind, tube, size, offset)
        against = "_as_drawn" if kind in cases.IN_LINE and radius <= 3 else ""
        assert errors["exact"], (kind, offset)
        assert abs(errors["length"]) <= 3, (kind, offset)
        assert abs(errors["diameter" + against]) <= 5, (kind, offset)
        assert abs(errors["surface" + against]) <= 5, (kind, offset)
        lengths.append(abs(errors["length"]))
    assert np.mean(lengths) <= 1


@SIZES
def test_the_widest_vessel(size):
    errors = cases.errors("oblique", dict(cases.vessels(15))["oblique"], size, 0.5)
    assert errors["exact"]
    assert abs(errors["length"]) <= 1 and abs(errors["diameter"]) <= 1 and abs(errors["surface"]) <= 5


def test_voxels_do_not_fix_the_radius_of_a_thin_diagonal_vessel():
    """Why such vessels are scored as drawn: no measurement can be within 5% of both of these."""
    thin, thick = (draw([line((-9, -9, -9), (40, 40, 40), r)], shape=(30, 30, 30)) for r in (1.65, 2.15))
    assert thin.any() and (thin == thick).all()


@SIZES
@pytest.mark.parametrize("radius", [2, 4])
@pytest.mark.parametrize("name", cases.networks(2))
def test_networks(name, radius, size):
    tubes, expected = cases.networks(radius)[name]
    for posed, offset in ((tubes, 0), (tubes, 0.5), (turned(tubes, radius), 0.25)):
        summary = measure(draw(posed, size, offset), size).summary
        assert cases.counts(summary) == expected
        assert summary["total_length_um"] == pytest.approx(sum(tube.length for tube in tubes), rel=0.03)


@pytest.mark.parametrize("size", [(20, 20), (10, 20)])
@pytest.mark.parametrize("radius", [2, 5])
@pytest.mark.parametrize("name", sorted(set(cases.networks(2)) - {"lattice"}))
def test_networks_in_a_picture(name, radius, size):
    tubes, expected = cases.networks(radius)[name]
    summary = measure(draw(flat(tubes), size, 0.25), size).summary
    assert cases.counts(summary) == expected
    assert summary["total_length_um"] == pytest.approx(sum(tube.length for tube in tubes), rel=0.03)


@pytest.mark.parametrize(
    "tube", [line((0, 0, 0), (0, 23, 60), 2), line((0, 0, 0), (0, 90, 37), 9), ring(30, 4)]
)
def test_a_picture_has_areas_and_outlines(tube):
    (tube,) = flat([tube])
    mask = draw([tube], (20, 20))
    summary = measure(mask, 20).summary
    assert summary["total_length_um"] == pytest.approx(tube.length, rel=0.02)
    assert summary["mean_diameter_um"] == pytest.approx(2 * tube.radius, rel=0.05)
    assert summary["perimeter_mm"] == pytest.approx(tube.surface / 1e3, rel=0.02)
    assert summary["strip_area_mm2"] == pytest.approx(2 * tube.radius * tube.length / 1e6, rel=0.05)
    assert summary["vessel_area_mm2"] == pytest.approx(mask.sum() * 0.02**2)
    assert summary["component_density_per_mm2"] == pytest.approx(1 / (mask.size * 0.02**2))
    assert not [key for key in summary if "mm3" in key or "volume" in key]


@pytest.mark.parametrize(("radius", "height"), [(3, 0.4), (6, 0.4), (6, 0.6), (10, 0.6)])
def test_a_rough_wall_makes_no_branches(radius, height):
    tubes, expected = cases.networks(radius)["T"]
    mask = roughened(draw(turned(tubes, radius)), height, radius)
    summary = measure(mask, CUBES).summary
    if height > 0.5:  # slighter bumps are peeled away before there is anything to prune
        assert measure(mask, CUBES, cleanup=False).summary["segments"] > 3
    assert cases.counts(summary) == expected
    assert summary["total_length_um"] == pytest.approx(sum(tube.length for tube in tubes), rel=0.03)
    assert summary["mean_diameter_um"] == pytest.approx(2 * radius * VOXEL, rel=0.05)


@pytest.mark.parametrize("length", [25, 80])
def test_a_tapering_vessel_keeps_its_thin_end(length):
    places, radii = np.linspace(0, length, 41), np.linspace(7, 2, 40)
    tubes = [line((0, 0, a), (0, 0, b), r) for (a, b), r in zip(pairwise(places), radii, strict=True)]
    summary = measure(draw(turned(tubes, 2)), CUBES).summary
    assert summary["total_length_um"] == pytest.approx(length * VOXEL, abs=2 * VOXEL)
    assert summary["mean_diameter_um"] == pytest.approx(9 * VOXEL, rel=0.1)


def test_a_segments_diameter_is_its_mean_along_its_length():
    tubes = [line((0, 0, 0), (0, 0, 180), 3), line((0, 0, 60), (0, 0, 120), 8)]
    summary = measure(draw(turned(tubes, 1)), CUBES).summary
    x = np.linspace(0, 180, 1801)
    radii = np.sqrt(np.maximum(64 - (x - x.clip(60, 120)) ** 2, 9))
    assert summary["mean_diameter_um"] == pytest.approx(2 * VOXEL * radii.mean(), rel=0.03)


@SIZES
def test_a_free_end_stops_one_radius_inside_the_tip(size):
    (tube,) = turned([line((0, 0, 0), (0, 0, 40), 6)], 3)
    mask = draw([tube], size)
    origin = np.argwhere(mask).mean(axis=0) * size - tube.points.mean(axis=0)
    ends = measure(mask, size).nodes[["z_um", "y_um", "x_um"]].to_numpy() - origin
    assert np.linalg.norm(ends[:, None] - tube.points, axis=2).min(axis=0).max() < VOXEL / 2


@SIZES
def test_tortuosity_and_turning_of_a_helix(size):
    coil, pitch = 12, 30
    tube = helix(coil, pitch, 2, 3)
    summary = measure(draw([tube], size), size).summary
    curvature = coil / (coil**2 + (pitch / 2 / np.pi) ** 2) / VOXEL * 1e3
    assert summary["mean_tortuosity"] == pytest.approx(tube.length / (2 * pitch * VOXEL), rel=0.02)
    assert summary["sum_of_angles_deg_per_mm"] == pytest.approx(np.degrees(curvature), rel=0.06)


def test_a_straight_vessel_hardly_turns_and_a_ring_turns_once():
    straight = measure(draw(turned([line((0, 0, 0), (0, 0, 80), 3)], 1)), CUBES).segments.iloc[0]
    assert straight["tortuosity"] < 1.002 and straight["sum_of_angles_deg"] < 20
    loop = measure(draw(turned([ring(20, 3)], 1)), CUBES).segments.iloc[0]
    assert loop["sum_of_angles_deg"] == pytest.approx(360, rel=0.02)


@SIZES
@pytest.mark.parametrize("angle", [40, 70, 110])
def test_branch_angles(angle, size):
    tubes = turned(star((180, 40, 4), (angle / 2, 50, 3), (-angle / 2, 50, 3)), angle)
    assert measure(draw(tubes, size), size).summary["mean_branch_angle_deg"] == pytest.approx(angle, abs=4)
