import numpy as np
import pytest
import torch
from scipy import ndimage, signal

from napari_vangan import io, synth
from napari_vangan.training import folders, own_scanner
from napari_vangan.training.fitted_simulator import FittedSimulator
from napari_vangan.training.own_scanner import REACH, Spectra
from napari_vangan.training.own_scans import OwnScans

SHAPE = (48, 64, 64)


@pytest.fixture(scope="module")
def masks():
    return [synth.grow(SHAPE, synth.Vessels("tangle", (3, 4), 0.015), seed).mask for seed in range(8)]


def image_of(mask):
    return ndimage.gaussian_filter(mask.astype(np.float32), 0.7)


def fitted_to(fault, masks):
    """The response, from other vessels than those that show the fault."""
    rng, real, trials = np.random.default_rng(0), masks[:4], masks[4:]
    return own_scanner.fit_response(
        Spectra.of([fault(image_of(mask)) for mask in real], real),
        lambda response: Spectra.of([response(image_of(mask), rng) for mask in trials], trials),
    )


def own_scans(blocks, found):
    return OwnScans(blocks, [(1.0 * mask, np.zeros_like(mask)) for mask in found], np.random.default_rng(0))


def test_a_ghost_is_found_on_its_own_side(masks):
    kernel, grain = fitted_to(lambda image: image + 0.5 * ndimage.shift(image, (5, -9, 3), order=0), masks)
    away = np.linalg.norm(np.indices(kernel.shape) - REACH, axis=0) > 4
    assert np.subtract(np.unravel_index(np.argmax(kernel * away), kernel.shape), REACH).tolist() == [5, -9, 3]
    assert np.linalg.norm(grain) < own_scanner.QUIET


def test_noise_that_grows_with_the_signal_is_found(masks):
    rng = np.random.default_rng(1)
    grain = fitted_to(lambda image: image * rng.normal(1, 0.5, SHAPE).astype(np.float32), masks).grain
    assert 0.25 < np.linalg.norm(grain) < 1


def test_the_background_keeps_specks_and_loses_vessels():
    noise, found = np.random.default_rng(0).normal(0, 0.01, SHAPE).astype(np.float32), np.zeros(SHAPE, bool)
    vessel, leaving, speck = np.s_[9:13, 9:13, 5:55], np.s_[30:34, :20, 30:34], np.s_[30:33, 50:53, 20:40]
    found[vessel] = found[leaving] = found[speck] = True
    (background,) = own_scans([found + noise], [found]).backgrounds
    assert background[speck].min() > 0.9
    for part in (vessel, leaving):
        assert np.median(np.abs(background[part])) == pytest.approx(np.median(np.abs(noise)), rel=0.3)


def test_an_envelope_is_told_from_signed_and_clipped_scans(masks):
    signed = image_of(masks[0]) + np.random.default_rng(0).normal(0, 0.05, SHAPE)
    kinds = (signed, signed.clip(0), np.abs(signal.hilbert(signed, axis=0)))
    assert [own_scans([each], masks[:1]).envelope for each in kinds] == [False, False, True]


def test_pairs_are_drawn_from_the_users_masks(masks, tmp_path):
    io.write_tiff(tmp_path / "full.tif", np.pad(np.ones((58, 58, 58), bool), 1), (20, 20, 20))
    own = own_scans([image_of(masks[0])], masks[:1])
    pairs = FittedSimulator(own, [folders.Stack(tmp_path / "full.tif", None)], None, "pact", 0)
    list(pairs.fitting())
    inputs, labels, _ = pairs.draw(0, (6, 32, 32, 32), np.random.default_rng(0), torch.device("cpu"))
    assert inputs.shape == labels.shape == (6, 1, 32, 32, 32)
    assert (labels & 1).float().mean() > 0.5  # grown vessels never fill so much
