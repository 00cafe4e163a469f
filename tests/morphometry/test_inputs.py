import numpy as np
import pytest

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.morphometry import checks, measure, measuring

from . import cases
from .drawn import CUBES, FINE_Z, draw

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def mask():
    return draw(cases.networks(3)["T"][0])


@pytest.mark.parametrize("cleanup", [True, False])
@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 9, 9), (8, 12, 20), (1, 1), (12, 20)])
@pytest.mark.parametrize("content", ["empty", "one voxel", "full"])
def test_degenerate_masks_have_a_defined_result(content, shape, cleanup, mask):
    array = np.full(shape, content == "full")
    array.flat[array.size // 2] = content != "empty"
    measured = measure(array, FINE_Z[: len(shape)], cleanup=cleanup)
    summary = measured.summary
    assert (summary["components"], summary["loops"]) == (content != "empty", 0)
    assert not np.isinf(list(summary.values())).any()
    assert np.isnan(summary["mean_diameter_um"]) == (summary["segments"] == 0)
    assert measured.skeleton.shape == shape and measured.skeleton.any() == array.any()
    assert len(measured.paths) == len(measured.segments) == summary["segments"]
    if content != "full":
        assert summary["segments"] == summary["total_length_um"] == 0
    for table in (measured.segments, measured.nodes, measured.depth_profile, measured.diameter_profile):
        assert not np.isinf(table.select_dtypes("number").to_numpy(float)).any()
    if len(shape) == 3:
        usual = measure(mask, CUBES)
        assert list(summary) == list(usual.summary) and list(measured.segments) == list(usual.segments)


def test_any_storage_of_a_mask_gives_one_result_and_is_left_alone(mask):
    expected = pytest.approx(measure(mask, CUBES).summary, nan_ok=True)
    frozen = mask.copy()
    frozen.flags.writeable = False
    for stored in (frozen, 255 * mask.astype(np.uint8), -mask.astype(">i2"), np.asfortranarray(mask, "f4")):
        before = stored.copy()
        assert measure(stored, 20).summary == expected
        assert (stored == before).all()
    assert measure(io.Scan(mask, "ZYX", CUBES)).summary == expected


@pytest.mark.parametrize(
    ("size", "cause"),
    [
        (None, "needs the voxel size"),
        ((20, 20), "does not fit"),
        ((0, 20, 20), "does not fit"),
        ((np.nan, 20, 20), "does not fit"),
        ((0.004, 20, 20), "times longer"),
    ],
)
def test_a_bad_voxel_size_is_refused(mask, size, cause):
    with pytest.raises(InputError, match=cause):
        measure(mask, size)


@pytest.mark.parametrize("shape", [(5,), (2, 3, 4, 5), (0, 4, 4)])
def test_a_bad_shape_is_refused(shape):
    with pytest.raises(InputError, match="shape"):
        measure(np.ones(shape, bool), 20)


def test_probabilities_are_refused():
    with pytest.raises(InputError):
        measure(np.random.default_rng(0).random((4, 5, 6)), 20)


def test_a_mask_past_the_limits_is_refused(mask, monkeypatch):
    with pytest.raises(InputError, match="over the limit"):
        measure(np.broadcast_to(False, (2000, 2000, 2000)), 20)
    monkeypatch.setattr(checks, "MAX_VESSEL_VOXELS", 100)
    with pytest.raises(InputError, match="vessel voxels"):
        measure(mask, 20)


def test_progress_only_goes_forward(mask):
    fractions = [step.fraction for step in measuring(mask, CUBES)]
    assert len(fractions) > 10 and fractions == sorted(fractions) and 0.9 < fractions[-1] <= 1
