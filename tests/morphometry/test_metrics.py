import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from napari_vangan.errors import InputError
from napari_vangan.morphometry import HEADLINE, METRICS, Skin, distance, measure

from . import cases
from .drawn import CUBES, FINE_Z, draw, line, ring, star, turned

ROOT = Path(__file__).parents[2]
SHAPE = (40, 40, 100)


@pytest.fixture(scope="module")
def pair():
    """A vessel 120 µm wide and 1,600 long at a depth of 200, and one 240 wide and 800 long at 520."""
    mask = draw([line((10, 10, 10), (10, 12, 90), 3), line((26, 25, 30), (26, 27, 70), 6)], shape=SHAPE)
    return mask, measure(mask, CUBES)


def test_the_summary(pair):
    mask, measured = pair
    tissue, surface = 0.8 * 0.8 * 2, np.pi * (0.12 * (1.6 + 0.12) + 0.24 * (0.8 + 0.24))
    exact = {
        "end_points": 4,
        "cut_ends": 0,
        "cut_segments": 0,
        "tissue_volume_mm3": tissue,
        "vessel_volume_mm3": mask.sum() * 0.02**3,
        "volume_fraction_percent": 100 * mask.mean(),
        "connectivity_percent": 100 * mask[18:].sum() / mask.sum(),
        "component_density_per_mm3": 2 / tissue,
    }
    estimated = {
        "total_length_um": 2400,
        "mean_segment_length_um": 1200,
        "mean_diameter_um": 160,  # by length; it would be 180 by segment
        "std_diameter_um": np.sqrt((2 * 40**2 + 80**2) / 3),
        "cylinder_volume_mm3": np.pi * (0.06**2 * 1.6 + 0.12**2 * 0.8),
        "surface_area_mm2": surface,
        "surface_density_per_mm": surface / tissue,
        "length_density_mm_per_mm3": 2.4 / tissue,
    }
    assert {key: measured.summary[key] for key in exact} == pytest.approx(exact)
    assert {key: measured.summary[key] for key in estimated} == pytest.approx(estimated, rel=0.05)


def test_the_segments(pair):
    segments = pair[1].segments.sort_values("component")
    assert segments["component"].tolist() == [1, 2]
    assert segments["diameter_um"].tolist() == pytest.approx([240, 120], rel=0.05)
    assert segments["depth_um"].tolist() == pytest.approx([520, 200], abs=2)
    assert segments["mid_x_um"].tolist() == pytest.approx([1000, 1000], abs=10)


def test_the_profiles(pair):
    measured = pair[1]
    depth, diameter = measured.depth_profile.set_index("depth_um"), measured.diameter_profile
    assert depth.loc[[200, 520], "length_um"].tolist() == pytest.approx([1600, 800], rel=0.02)
    assert depth.loc[[200, 520], "mean_diameter_um"].tolist() == pytest.approx([120, 240], rel=0.05)
    for column, key in [
        ("length_um", "total_length_um"),
        *((f"{p}_volume_mm3",) * 2 for p in ("vessel", "tissue")),
    ]:
        assert depth[column].sum() == pytest.approx(measured.summary[key])
    used = diameter[diameter["segments"] > 0]
    assert used["length_percent"].tolist() == pytest.approx([66.7, 33.3], abs=1)
    widths = np.sort(measured.segments["diameter_um"])
    assert ((used["diameter_from_um"] <= widths) & (widths < used["diameter_to_um"])).all()


def test_a_steep_vessel_is_shared_evenly_among_fine_slices():
    profile = measure(draw([line((0, 0, 0), (40, 0, 30), 4)], FINE_Z), FINE_Z).depth_profile
    assert profile["length_um"][60:200].tolist() == pytest.approx([5] * 140, rel=0.3)


def test_loop_and_junction_densities():
    mask = draw(cases.networks(2)["lattice"][0])
    summary, tissue = measure(mask, CUBES).summary, mask.size * 0.02**3
    assert summary["loop_density_per_mm3"] == pytest.approx(28 / tissue)
    assert summary["junction_density_per_mm3"] == pytest.approx(27 / tissue)


@pytest.mark.parametrize("seed", range(3))
def test_a_loop_has_no_chord_and_no_tortuosity(seed):
    for tubes in ([ring(15, 3)], cases.networks(3)["ring with a tail"][0]):
        segments = measure(draw(turned(tubes, seed)), CUBES).segments
        loop = segments[segments["start_node"] == segments["end_node"]]
        assert loop["chord_um"].tolist() == [0] and loop["tortuosity"].isna().all()


@pytest.mark.parametrize(("lateral", "axial"), [(12, 6), (6, 12), (18, 6)])
@pytest.mark.parametrize("size", [CUBES, FINE_Z])
def test_lateral_and_axial_diameters(lateral, axial, size):
    z, y, x = np.ogrid[0 : 20 : size[0] / 20, :70, :70]
    across = 0.6 * (x - 35) - 0.8 * (y - 35)
    mask = ((z - 10.3) / axial) ** 2 + (across / lateral) ** 2 < 0.25
    summary = measure(mask, size).summary
    assert summary["segments"] == 1
    assert summary["mean_lateral_diameter_um"] == pytest.approx(20 * lateral, rel=0.05)
    assert summary["mean_axial_diameter_um"] == pytest.approx(20 * axial, rel=0.05)


def test_a_steep_vessel_has_no_axial_diameter():
    summary = measure(draw([line((0, 0, 0), (40, 5, 0), 3)]), CUBES).summary
    assert np.isnan(summary["mean_axial_diameter_um"]) and np.isnan(summary["mean_lateral_diameter_um"])


@pytest.mark.parametrize(("samples", "tolerance"), [(distance.TISSUE_SAMPLES, 1e-5), (5000, 0.03)])
@pytest.mark.parametrize("size", [CUBES, (4, 20, 12), (7, 20)])
def test_distance_to_the_nearest_vessel(size, samples, tolerance, monkeypatch):
    monkeypatch.setattr(distance, "TISSUE_SAMPLES", samples)
    mask = cases.random_mask((40, 50, 60) if len(size) == 3 else (200, 300), 0.02, 2, seed=0)
    expected = ndimage.distance_transform_edt(~mask, size)[~mask]
    summary = measure(mask, size).summary
    assert summary["mean_distance_to_vessel_um"] == pytest.approx(expected.mean(), rel=tolerance)
    assert summary["p95_distance_to_vessel_um"] == pytest.approx(np.percentile(expected, 95), rel=tolerance)


def test_only_the_scale_follows_the_voxel_size(pair):
    mask, measured = pair
    small = measure(mask, 0.5).summary
    assert small["total_length_um"] == pytest.approx(measured.summary["total_length_um"] / 40)
    assert small["surface_area_mm2"] == pytest.approx(measured.summary["surface_area_mm2"] / 40**2)


def test_medians_and_vessel_numbers(pair):
    mask, summary = pair[0], pair[1].summary
    assert summary["median_diameter_um"] == pytest.approx(120, rel=0.05)  # two thirds of the length is thin
    assert summary["median_segment_length_um"] == pytest.approx(1200, rel=0.02)
    for boundary, expected in ((40, (0, 2)), (180, (1, 1)), (300, (2, 0))):
        summary = measure(mask, CUBES, large_vessel_um=boundary).summary
        assert (summary["small_vessels"], summary["large_vessels"]) == expected


def test_the_fractal_dimension_of_known_shapes():
    def dimension(mask, size=1):
        return measure(mask, size, cleanup=False).summary["fractal_dimension"]

    y, x = np.indices((128, 128))
    assert dimension(np.pad(y & x == 0, ((3, 0), (7, 2)))) == pytest.approx(
        np.log2(3)
    )  # Sierpiński's triangle
    assert dimension(y == x) == pytest.approx(1)
    assert dimension(np.ones((1, 64, 64), bool)) == pytest.approx(2)
    assert dimension(np.ones((160, 32, 32), bool), FINE_Z) == pytest.approx(3)
    assert np.isnan(dimension(np.ones((9, 9), bool)))


def test_skan_gets_the_skeleton_in_micrometres():
    measured = measure(draw(star((0, 30, 3), (180, 20, 3), (90, 40, 3)), FINE_Z), FINE_Z)
    assert sorted(measured.to_skan().path_lengths()) == pytest.approx([400, 600, 800], rel=0.1)
    profile = measured.sholl(measured.junctions[0], 70).set_index("radius_um")["crossings"]
    assert profile[[140, 280, 490, 700]].tolist() == [3, 3, 2, 1] and profile.iloc[-1] == 0


def test_a_sholl_profile_of_nothing_or_round_no_point(pair):
    empty = measure(np.zeros((4, 4), bool), 1)
    assert empty.sholl((1, 1)).empty
    with pytest.raises(InputError, match="no centreline"):
        empty.to_skan()
    with pytest.raises(InputError, match="3 voxel coordinates"):
        pair[1].sholl((1, 1))
    with pytest.raises(InputError, match="diagonal"):
        pair[1].sholl((1, 1, 1), 5)


def test_the_docs_define_every_key_and_column(pair):
    page = (ROOT / "docs" / "metrics.md").read_text(encoding="utf-8")
    assert runpy.run_path(ROOT / "scripts" / "metric_tables.py")["refreshed"](page) == page
    names = [cell for row in page.splitlines() if row.startswith("| `") for cell in row.split("|")[1:-2][:2]]
    defined = set(re.findall(r"`(\w+)`", " ".join(name for name in names if name.startswith(" `"))))
    mask, keys, summaries = pair[0], set(), set()
    skin = Skin(np.zeros(SHAPE[1:]), np.ones(SHAPE[1:]), SHAPE, CUBES)
    for measured in (measure(mask, CUBES, skin=skin, signal=mask), measure(mask[10], 20)):
        summaries |= set(measured.summary)
        keys |= {*measured.segments, *measured.nodes, *measured.depth_profile, *measured.diameter_profile}
    assert summaries == set(METRICS) >= set(HEADLINE)
    assert defined == keys | summaries | {"radius_um", "crossings"}
