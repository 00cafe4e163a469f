import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_vangan.pipeline.large import masking_by_block
from napari_vangan.pipeline.masks import auto_threshold, drop_small, histogram, make_mask
from napari_vangan.progress import finish
from napari_vangan.settings import Settings


def test_only_what_is_above_the_threshold_is_vessel():
    probabilities = np.array([[0.2, 0.5, 0.51, np.nan]], np.float32)
    assert make_mask(probabilities, Settings()).tolist() == [[False, False, True, False]]


@pytest.mark.parametrize(("min_size", "left"), [(0, 4), (2, 3), (3, 3), (4, 0)])
def test_an_object_is_joined_at_its_corners(min_size, left):
    mask = np.zeros((6, 6, 6), bool)
    mask[[0, 1, 2, 5], [0, 1, 2, 5], [0, 1, 2, 0]] = True
    assert drop_small(mask, min_size).sum() == left
    assert mask.sum() == 4


def test_histogram_agrees_with_numpy():
    probabilities = np.random.default_rng(0).random((5, 20, 20), np.float32)
    probabilities[0, 0, :2] = 0, 1
    assert (histogram(probabilities) == np.histogram(probabilities, 256, (0, 1))[0]).all()


def test_auto_threshold_is_midway_between_two_classes():
    assert auto_threshold(np.repeat([[0.1, 0.7]], [90, 10], axis=1)) == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("scale", [0, 0.01, 0.4])
def test_auto_threshold_finds_nothing_in_an_empty_scan(scale):
    probabilities = scale * np.random.default_rng(0).random((8, 30, 30)) ** 4
    assert not (probabilities > auto_threshold(probabilities)).any()


@given(seed=st.integers(0, 99), min_size=st.integers(0, 12), block=st.integers(3, 12))
def test_masking_by_block_equals_masking_at_once(seed, min_size, block):
    probabilities = np.random.default_rng(seed).random((9, 14, 20))
    settings, out = Settings(threshold=0.9, min_size=min_size), np.ones(probabilities.shape, np.uint8)
    finish(masking_by_block(probabilities, settings, out, block=block))
    assert (out == 255 * make_mask(probabilities, settings)).all()
