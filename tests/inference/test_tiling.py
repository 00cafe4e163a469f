import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_vangan as vg
from napari_vangan.inference import tiling
from napari_vangan.inference.predictor import Predictor
from napari_vangan.inference.resampling import Resampler
from napari_vangan.pipeline.scores import f1

quick = settings(derandomize=True, deadline=None, max_examples=60)


def whole(shape):
    return tuple(slice(0, side) for side in shape)


@quick
@given(st.lists(st.integers(1, 120), min_size=2, max_size=3), st.integers(1, 300_000))
def test_tiles_cover_each_voxel_once_within_their_halos(shape, budget):
    covered = np.zeros(shape, int)
    for tile in tiling.plan(shape, whole(shape), budget, 16):
        covered[tile.keep] += 1
        for keep, read, side in zip(tile.keep, tile.read, shape, strict=True):
            assert 0 <= read.start <= max(keep.start - 16, 0)
            assert min(keep.stop + 16, side) <= read.stop <= side
    assert (covered == 1).all()


@quick
@given(st.integers(2, 90), st.integers(2, 90), st.data())
def test_resampling_a_part_gives_that_part_of_the_whole(source, target, data):
    line, resample = np.random.default_rng(0).random(source, np.float32), Resampler((source,), (target,))
    start = data.draw(st.integers(0, target - 1))
    part = (slice(start, data.draw(st.integers(start + 1, target))),)
    everything = resample(line, whole([source]), whole([target]))
    held = resample.needs(part)
    np.testing.assert_allclose(resample(line[held], held, part), everything[part], atol=1e-5)


def test_tiled_and_untiled_masks_agree(sample, probabilities):
    assert f1(vg.segment(sample.scan, tile_voxels=48 * 96 * 96) > 0.5, probabilities > 0.5) >= 0.995


def test_a_region_alone_is_computed(sample, probabilities):
    region = np.s_[:, 40:100, 30:90]
    part = vg.segment(sample.scan, region=region)
    assert f1(part[region] > 0.5, probabilities[region] > 0.5) >= 0.995
    assert np.count_nonzero(part) == np.count_nonzero(part[region])


def short_of_memory(monkeypatch, limit):
    real, refused = Predictor.__call__, []

    def limited(self, block):
        if block.size > limit:
            refused.append(block.size)
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(self, block)

    monkeypatch.setattr(Predictor, "__call__", limited)
    return refused


def test_tiles_shrink_when_memory_runs_out(sample, probabilities, monkeypatch):
    refused = short_of_memory(monkeypatch, 48 * 112 * 112)
    assert f1(vg.segment(sample.scan) > 0.5, probabilities > 0.5) >= 0.995
    assert refused


def test_no_memory_at_all_is_said_plainly(sample, monkeypatch):
    short_of_memory(monkeypatch, 0)
    with pytest.raises(vg.InputError, match="Memory ran out"):
        vg.segment(sample.scan)
