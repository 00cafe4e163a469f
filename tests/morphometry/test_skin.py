import numpy as np
import pytest

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.morphometry import Depths, Skin, describe, measure, measure_regions
from napari_vangan.morphometry.projection import DEPTH_COLOURS, depth_projection, side_view
from napari_vangan.settings import DEPTH_DIRECTIONS

from .drawn import CUBES, draw, line

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHAPE = (70, 40, 80)
SLOPE, TOP, THICKNESS = 0.25, 6.2, 5


def sloping_skin(water=0):
    surface = np.tile(water + TOP + SLOPE * np.arange(SHAPE[2]), (SHAPE[1], 1))
    return Skin(surface, surface + THICKNESS, (SHAPE[0] + water, *SHAPE[1:]), CUBES)


def below_the_surface(depth, y, radius):
    return line((TOP + depth + SLOPE * 10, y, 10), (TOP + depth + SLOPE * 70, y, 70), radius)


@pytest.fixture(scope="module")
def parts():
    """A hair in the water, a streak in the epidermis, and vessels 80 and 160 µm wide, 240 and 600 µm deep."""
    tubes = [(-4, 5, 1), (2.5, 5, 1), (12, 12, 2), (30, 28, 4)]
    return [draw([below_the_surface(*tube)], shape=SHAPE) for tube in tubes]


@pytest.fixture(scope="module")
def mask(parts):
    return np.any(parts, axis=0)


def test_the_tissue_starts_at_the_surface_and_depth_counts_from_it(parts, mask):
    skin = sloping_skin()
    measured = measure(mask, CUBES, skin=skin)
    assert skin.surface_um[3, 8] == pytest.approx(20 * (TOP + 2))
    assert measured.summary["components"] == 3
    assert measured.summary["tissue_volume_mm3"] == pytest.approx(skin.tissue.sum() * 0.02**3)
    assert measured.summary["vessel_volume_mm3"] == pytest.approx(np.sum(parts[1:]) * 0.02**3)
    assert sorted(measured.segments["depth_um"]) == pytest.approx([50, 240, 600], abs=4)
    profile = measured.depth_profile
    assert profile["depth_um"][profile["vessel_volume_mm3"].idxmax()] == pytest.approx(600, abs=30)
    assert profile["tissue_volume_mm3"][:40].tolist() == pytest.approx([40 * 80 * 0.02**3] * 40)
    deep = profile["depth_um"].between(580, 620)
    assert profile["length_um"][deep].sum() == pytest.approx(1200 * np.hypot(1, SLOPE), rel=0.03)


def test_the_biomarkers(parts, mask):
    skin = sloping_skin()
    low = np.where(skin.epidermis, 7.0, 100.0)
    high = np.where(np.indices(SHAPE)[1] % 2, 3.0, -3.0)
    scan = io.Scan(np.stack([low, high]), "CZYX", CUBES, channel_names=("LF", "HF"))
    summary = measure(mask, CUBES, skin=skin, signal=scan, large_vessel_um=100).summary
    blood, dermis = np.sum(parts[2:]), (skin.tissue & ~skin.epidermis).sum()
    expected = {
        "epidermis_thickness_um": 100,
        "epidermis_signal_density_LF": 7,
        "epidermis_signal_density_HF": 1.5,
        "dermal_blood_volume_mm3": blood * 0.02**3,
        "dermal_volume_fraction_percent": 100 * blood / dermis,
        "dermal_volume_mm3": dermis * 0.02**3,
        "depth_reached_um": skin.reach_um,
        "small_vessels": 1,
        "large_vessels": 1,
        "dermal_vessels": 2,
    }
    assert {key: summary[key] for key in expected} == pytest.approx(expected)
    assert all(describe(key) for key in summary)
    assert measure(mask, CUBES, skin=skin).summary["large_vessels"] == 2
    assert "epidermis_thickness_um" not in measure(mask, CUBES).summary


def test_water_on_top_changes_nothing(mask):
    expected = measure(mask, CUBES, skin=sloping_skin())
    measured = measure(np.pad(mask, ((40, 0), (0, 0), (0, 0))), CUBES, skin=sloping_skin(40))
    assert measured.summary == pytest.approx(expected.summary, rel=1e-4, nan_ok=True)
    assert measured.depth_profile["vessel_volume_mm3"].equals(expected.depth_profile["vessel_volume_mm3"])


@pytest.mark.parametrize("direction", DEPTH_DIRECTIONS[1:])
def test_depth_may_run_any_way(mask, direction):
    def stored(array):
        return np.moveaxis(array[:: -1 if direction[0] == "-" else 1], 0, "zyx".index(direction[1]))

    upright, size, signal = sloping_skin(), [20, 16], np.random.default_rng(0).random(SHAPE)
    size.insert("zyx".index(direction[1]), 10)
    skin = Skin(upright.surface, upright.epidermis_base, stored(mask).shape, size, direction)
    expected = measure(mask, (10, 20, 16), skin=upright, signal=signal)
    measured = measure(stored(mask), size, skin=skin, signal=stored(signal))
    assert (skin.epidermis == stored(upright.epidermis)).all()
    assert (measured.skeleton == stored(expected.skeleton)).all()
    assert measured.summary == pytest.approx(expected.summary, nan_ok=True)
    for column in ("depth_um", "mean_signal"):
        assert measured.segments[column].tolist() == pytest.approx(expected.segments[column].tolist())
    assert (side_view(stored(signal), measured.depths) == side_view(signal, expected.depths)).all()
    assert (depth_projection(stored(mask), measured.depths) == depth_projection(mask, expected.depths)).all()


def test_a_range_of_depths(parts, mask):
    measured = measure(mask, CUBES, skin=sloping_skin(), depth_range=(160, 400))
    summary = measured.summary
    assert summary["tissue_volume_mm3"] == pytest.approx(0.8 * 1.6 * 0.24)
    assert summary["dermal_blood_volume_mm3"] == pytest.approx(parts[2].sum() * 0.02**3)
    assert summary["epidermis_thickness_um"] == pytest.approx(100)
    assert ((mask & measured.depths.tissue()) == parts[2]).all()
    assert measure(mask, CUBES, depth_range=(0, 100)).summary["tissue_volume_mm3"] == pytest.approx(0.128)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"depth_range": (300, 100)}, "shallower first"),
        ({"depth_range": 300}, "give two"),
        ({"depth_range": (5000, np.inf)}, "no tissue"),
        ({"skin": sloping_skin(1)}, "this scan's own"),
        ({"signal": np.ones((3, 3, 3))}, "signal has shape"),
        ({"large_vessel_um": 0}, "diameter"),
        ({"depth": "up"}, "depth direction"),
    ],
)
def test_options_that_do_not_fit_are_refused(mask, options, cause):
    with pytest.raises(InputError, match=cause):
        measure(mask, CUBES, **options)


def test_thickness_leaves_out_columns_where_the_scan_cuts_the_epidermis():
    surface = np.tile(np.linspace(-12, 30, 50), (4, 1))
    surface[0] = np.nan
    skin = Skin(surface, surface + 4, (20, 4, 50), CUBES)
    summary = measure(np.zeros(skin.shape, bool), CUBES, skin=skin).summary
    assert summary["epidermis_thickness_um"] == pytest.approx(80)
    assert summary["tissue_volume_mm3"] == pytest.approx(skin.tissue.sum() * 0.02**3)
    assert not skin.tissue[:, 0].any() and skin.tissue[:, 1, 0].all()


def test_the_depth_that_a_scan_reaches():
    assert sloping_skin().reach_um == pytest.approx(20 * (69.5 - TOP - SLOPE * 0.9 * 79), abs=1)


def test_corrections_change_only_the_columns_that_were_painted():
    skin = sloping_skin()
    epidermis, tissue = skin.epidermis, skin.tissue
    epidermis[3:15, 0, 0], epidermis[:, 1, 0], tissue[:9, 2, 0], tissue[:, 3, 0] = True, False, False, False
    corrected = skin.corrected(epidermis=epidermis, tissue=tissue)
    assert corrected.surface[:4, 0] == pytest.approx([2.5, TOP, 8.5, np.nan], nan_ok=True)
    assert corrected.epidermis_base[:3, 0] == pytest.approx([14.5, TOP, TOP + THICKNESS])
    assert (corrected.surface[4:] == skin.surface[4:]).all()


@pytest.mark.parametrize("painted", [np.s_[:, :], np.s_[:, :, [0, 30, 79]], np.s_[:, 7]])
def test_an_epidermis_painted_on_some_slices_gives_the_whole_skin(painted):
    skin, sparse = sloping_skin(), np.zeros(SHAPE, bool)
    sparse[painted] = skin.epidermis[painted]
    found = Skin.from_epidermis(sparse, CUBES)
    assert np.abs(found.surface - skin.surface).max() <= 0.5
    assert found.epidermis_base - found.surface == pytest.approx(THICKNESS, abs=1e-3)


def test_the_side_view_is_flat_with_the_bands_in_red_and_green(parts):
    skin = sloping_skin()
    view = side_view({"LF": parts[3], "HF": skin.epidermis}, Depths(SHAPE, CUBES, skin))
    assert (view[:THICKNESS] == (0, 255, 0)).all() and not view[THICKNESS:, :, 1:].any()
    assert (view[27:33, 10:70, 0] == 255).all() and not view[:25, :, 0].any()


def test_dark_skin_does_not_dim_the_side_view(parts):
    skin = sloping_skin()
    assert (side_view(parts[3] + 50 * skin.epidermis, Depths(SHAPE, CUBES, skin))[27:33, 10:70] == 255).all()


def test_a_vessel_that_follows_the_surface_has_one_colour(parts, mask):
    depths = Depths(SHAPE, CUBES, sloping_skin(), (160, 1000))
    view = depth_projection(mask, depths).astype(int)
    top_of_vessel = np.array(DEPTH_COLOURS((530 - 160) / 840)[:3]) * 255
    assert np.abs(view[28, 12:68] - top_of_vessel).max() < 15 and not view[5].any()


def test_each_segment_has_its_mean_signal_in_each_channel(parts, mask):
    oxygen = np.select(parts[2:], [0.6, 0.9], np.nan)
    oxygen[:, :, 40] = np.nan
    segments = measure(mask, CUBES, signal={"sO2 (ratio)": oxygen, "HbT": mask * 3}).segments
    segments = segments.sort_values("diameter_um")
    assert segments["mean_signal_sO2_ratio"].tolist() == pytest.approx(
        [np.nan, np.nan, 0.6, 0.9], nan_ok=True
    )
    assert segments["mean_signal_HbT"].tolist() == [3] * 4


def test_a_row_for_each_label(mask):
    labels, skin = np.zeros(SHAPE, np.uint8), sloping_skin()
    labels[:, :20], labels[:, 20:], labels[:2] = 1, 4, 7
    table = measure_regions(mask, CUBES, labels, skin=skin).set_index("region")
    assert len(table) == 3 and table.iloc[2].isna().all()  # the last is in the water
    for (_, row), label in zip(table.iterrows(), (1, 4), strict=False):
        expected = measure(mask, CUBES, roi=labels == label, skin=skin).summary
        assert row.to_dict() == pytest.approx(expected, nan_ok=True)
