from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import napari_vangan as vg
from napari_vangan import synth
from napari_vangan.inference.normalise import WIDE_LIMIT
from napari_vangan.settings import MODALITIES
from napari_vangan.synth import sound
from napari_vangan.training import simulated

IDEAL = synth.Scanner(noise=0, contrast=0)


def tubes(*lines, radius=5):
    network = synth.Network((64, 48, 48))
    for line in lines:
        network.add(np.linspace(*line, 30), np.full(30, float(radius)), 0, None, None)
    return network


def flat(depth):
    return (depth, 24, -9), (depth, 24, 57)


def test_light_decays_with_depth():
    scan = synth.simulate(tubes(flat(10), flat(50)), replace(IDEAL, decay=40))
    assert scan[50, 24, 24] / scan[10, 24, 24] == pytest.approx(np.exp(-1), rel=0.02)


def test_blood_is_lit_from_above():
    scan = synth.simulate(tubes(flat(30)), replace(IDEAL, penetration=2))
    assert scan[27, 24, 24] > 10 * scan[33, 24, 24]


def test_a_narrow_aperture_misses_upright_vessels():
    network = tubes(((30, 12, -9), (30, 12, 57)), ((-9, 36, 24), (73, 36, 24)), radius=2)
    wide, narrow = (synth.simulate(network, replace(IDEAL, aperture=angle)) for angle in (90, 30))
    assert wide[30, 36, 24] / wide[30, 12, 24] == pytest.approx(1, abs=0.05)
    assert abs(narrow[30, 36, 24] / narrow[30, 12, 24]) < 0.25


def test_the_envelope_of_a_pulse_is_its_outline():
    z = np.arange(128, dtype=np.float32)[:, None, None] - 64
    outline = np.exp(-((z / 15) ** 2))
    np.testing.assert_allclose(sound.detect(outline * np.cos(z), "envelope"), outline, atol=0.01)


@pytest.mark.parametrize("modality", MODALITIES)
def test_random_scanners_give_usable_pairs(modality, monkeypatch):
    monkeypatch.setattr(simulated, "SHAPE", (48, 40, 40))
    for seed in range(25):
        scan, labels, *_ = simulated.random_pair(modality, np.random.default_rng(seed))
        assert (scan.dtype, labels.dtype, scan.shape) == (np.float32, np.uint8, labels.shape)
        assert np.abs(scan).max() <= WIDE_LIMIT


def test_a_written_sample_reads_back(tmp_path):
    sample = synth.sample("pact", (24, 40, 40), 3)
    scan, truth, graph = synth.write_sample(sample, tmp_path, "a")
    assert np.array_equal(vg.read(scan).data, sample.scan)
    assert vg.read(scan).voxel_size == pytest.approx(sample.voxel_size)
    assert np.array_equal(vg.read(truth).data > 0, sample.mask)
    assert len(pd.read_csv(graph)) == len(sample.network.edges)
