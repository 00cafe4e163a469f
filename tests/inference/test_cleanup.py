import numpy as np
import pytest
from skimage.measure import euler_number, label

from napari_vangan.inference.cleanup import clean_up

Z, Y, X = np.ogrid[:24, :48, :64]


def along_x(z, y):
    return np.broadcast_to(np.hypot(Z - z, Y - y) <= 2, (24, 48, 64))


def cleaned(mask, dim=None, level=0.2):
    probabilities = np.where(mask, 0.98, 1e-4).astype(np.float32)
    if dim is not None:
        probabilities[dim] = level
    clean_up(probabilities)
    return probabilities


@pytest.mark.parametrize(
    ("length", "level", "pieces"), [(2, 0.05, 1), (9, 0.3, 1), (6, 1e-4, 2), (25, 0.3, 2)]
)
def test_only_a_short_gap_with_some_signal_is_closed(length, level, pieces):
    tube = along_x(12, 24)
    found = cleaned(tube, tube & (X >= 20) & (20 + length > X), level) > 0.5
    assert label(found).max() == pieces
    assert not (found & ~tube).any() or pieces == 1


def test_a_broken_ring_is_a_loop_again():
    ring = np.hypot(Z - 12, np.hypot(Y - 24, X - 32) - 16) <= 2
    found = cleaned(ring, ring & (abs(Y - 24) < 2) & (X > 32)) > 0.5
    assert (label(found).max(), euler_number(found)) == (1, 0)


@pytest.mark.parametrize(
    "other", [along_x(15, 24), np.broadcast_to(np.hypot(Z - 15, X - 30) <= 2, (24, 48, 64))]
)
def test_vessels_that_pass_stay_apart(other):
    mask = along_x(9, 24) | other
    between = np.broadcast_to(abs(Z - 12) < 3, mask.shape) & ~mask
    assert np.array_equal(cleaned(mask, between, 0.4) > 0.5, mask)


def test_a_speck_goes_with_its_halo_and_the_vessel_is_untouched():
    away = np.sqrt((Z - 5) ** 2 + (Y - 6) ** 2 + (X - 30) ** 2)
    found = cleaned(along_x(16, 36) | (away < 1.5), (away >= 1.5) & (away < 3), 0.4)
    assert found[away < 4].max() < 0.2
    assert (found[along_x(16, 36)] == np.float32(0.98)).all()


def test_a_vessel_across_a_thin_slab_is_no_speck():
    mask = along_x(12, 24)[..., :3]
    assert np.array_equal(cleaned(mask) > 0.5, mask)
