import numpy as np
import pytest
import tifffile
from roifile import ImagejRoi

from napari_vangan.errors import InputError
from napari_vangan.morphometry import measure

from .drawn import CUBES, draw, line

SHAPE = (20, 40, 100)


@pytest.fixture(scope="module")
def mask():
    return draw([line((10, 10, 10), (10, 10, 90), 4), line((10, 28, 70), (10, 28, 90), 3)], shape=SHAPE)


@pytest.fixture(scope="module")
def left():
    region = np.zeros(SHAPE, bool)
    region[..., :50] = True
    return region


def test_only_the_region_is_measured(mask, left):
    measured = measure(mask, CUBES, roi=left)
    summary = measured.summary
    assert [summary[key] for key in ("components", "end_points", "cut_ends", "cut_segments")] == [1, 1, 1, 1]
    assert summary["tissue_volume_mm3"] == pytest.approx(left.sum() * 0.02**3)
    assert summary["vessel_volume_mm3"] == pytest.approx((mask & left).sum() * 0.02**3)
    assert summary["total_length_um"] == pytest.approx(39.5 * 20, rel=0.02)
    assert summary["surface_area_mm2"] == pytest.approx(2 * np.pi * 0.08 * (0.79 + 0.08), rel=0.04)  # no lid
    assert not (measured.skeleton & ~left).any()


def test_a_region_measures_like_a_crop(mask, left):
    cropped = measure(mask[..., :50], CUBES).summary
    assert measure(mask, CUBES, roi=left).summary == pytest.approx(cropped, rel=0.01, abs=1e-3, nan_ok=True)


def test_every_form_of_a_region_gives_one_result(mask, left, tmp_path):
    tifffile.imwrite(tmp_path / "region.tif", 255 * left.astype(np.uint8))
    ImagejRoi.frompoints([[0, 0], [50, 0], [50, 40], [0, 40]]).tofile(tmp_path / "region.roi")
    expected = pytest.approx(measure(mask, CUBES, roi=left).summary, nan_ok=True)
    for roi in (left[0], 255 * left.astype(np.uint8), tmp_path / "region.tif", str(tmp_path / "region.roi")):
        assert measure(mask, CUBES, roi=roi).summary == expected


def test_slices_outside_the_region_have_no_density(mask):
    region = np.ones(SHAPE, bool)
    region[:3] = False
    fractions = measure(mask, CUBES, roi=region).depth_profile["volume_fraction_percent"]
    assert fractions.isna().tolist() == [True] * 3 + [False] * 17


@pytest.mark.parametrize("radius", [3, 8])
@pytest.mark.parametrize("slant", [0, 20, 45, 70])
def test_a_vessel_that_crosses_the_box_is_measured_to_the_border(radius, slant):
    way, centre = np.array([0, np.sin(np.radians(slant)), np.cos(np.radians(slant))]), (11.2, 90, 19.5)
    mask = draw([line(centre - 150 * way, centre + 150 * way, radius)], shape=(23, 180, 40))
    measured = measure(mask, CUBES)
    assert measured.segments["cut"].tolist() == [True]
    assert measured.nodes["kind"].tolist() == ["cut", "cut"]
    assert measured.summary["total_length_um"] == pytest.approx(800 / way[2], rel=0.03)
    assert measured.summary["mean_diameter_um"] == pytest.approx(40 * radius, rel=0.05)


@pytest.mark.parametrize("slant", [0, 20, 40])
def test_a_short_thick_branch_that_leaves_is_a_segment(slant):
    way = np.array([0, np.cos(np.radians(slant)), np.sin(np.radians(slant))])
    fork, half = np.array([12, 25.3, 40]), np.array([0, 0, 60])
    mask = draw([line(fork - half, fork + half, 6), line(fork, fork + 60 * way, 6)], shape=(25, 43, 90))
    summary = measure(mask, CUBES).summary
    assert (summary["segments"], summary["cut_ends"]) == (3, 3)
    assert summary["total_length_um"] == pytest.approx(20 * (90 + 17.2 / way[1]), rel=0.03)


def test_a_vessel_cut_along_its_side_is_flagged():
    mask = draw([line((2, 10, 10), (2, 10, 70), 4), line((12, 28, 10), (12, 28, 70), 4)], shape=SHAPE)
    assert measure(mask, CUBES).segments.sort_values("depth_um")["cut"].tolist() == [True, False]


@pytest.mark.parametrize(
    ("roi", "cause"), [(np.zeros(SHAPE, bool), "empty"), (np.ones((9, 9), bool), "shape")]
)
def test_a_region_that_does_not_fit_is_refused(mask, roi, cause):
    with pytest.raises(InputError, match=cause):
        measure(mask, CUBES, roi=roi)
