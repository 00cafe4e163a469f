"""The bundled model on simulated tissue, with nothing set."""

import numpy as np
import pytest
from scipy import ndimage

import napari_vangan as vg
from napari_vangan import inference, synth
from napari_vangan.inference.upright import Upright
from napari_vangan.pipeline.scores import f1, scores
from napari_vangan.progress import finish
from napari_vangan.settings import DEPTH_DIRECTIONS, Acquisition, Settings


def found(scan, **settings):
    return finish(inference.segmenting(scan, None, Settings(**settings)))


@pytest.fixture(scope="module")
def skin():
    sample = synth.sample("skin", (72, 112, 96), 0)
    return sample, found(sample.scan)


@pytest.mark.parametrize(("kind", "melanin"), [("skin", 0.4), ("skin", 4), ("tumour", 0.2)])
def test_the_numbers_are_the_tissues(kind, melanin):
    sample = synth.sample(kind, (80, 128, 128), 1, melanin=melanin, papillae=0)
    result, true = vg.analyze(sample.scan, 20), vg.measure(sample.mask, 20).summary
    overlap = scores(result.mask, sample.mask)
    assert overlap["f1"] > 0.82
    assert overlap["cldice"] > 0.88
    for count in ("components", "loops"):
        assert result.summary[count] == pytest.approx(true[count], rel=0.3, abs=4)
    assert result.summary["total_length_um"] == pytest.approx(true["total_length_um"], rel=0.12)
    assert np.abs(result.skin.surface_um / 20 - sample.surface).mean() < 1.5
    assert result.summary["epidermis_thickness_um"] / 20 == pytest.approx(
        np.mean(sample.epidermis_base - sample.surface), abs=1.5
    )


def test_a_scan_with_no_skin_has_no_surface(sample):
    assert found(sample.scan).surface is None


@pytest.mark.parametrize("depth", DEPTH_DIRECTIONS[1:])
def test_a_scan_stored_any_way_gives_the_same_mask_and_surface(skin, depth):
    sample, first = skin

    def stored(array):
        return np.swapaxes(array[:: int(depth[0] + "1")], 0, "zyx".index(depth[1]))

    again = found(stored(sample.scan))
    assert again.acquisition == Acquisition("rsom", depth)
    assert np.array_equal(again.probability, stored(first.probability))
    assert np.array_equal(again.surface, first.surface.T if depth[1] == "x" else first.surface)


def test_an_inverted_scan_gives_the_same_mask(skin):
    sample, first = skin
    again = found(9 - sample.scan)
    assert again.acquisition.vessels == "dark"
    assert f1(again.probability > 0.5, first.probability > 0.5) > 0.99


def test_a_finer_grid_gives_the_same_vessels_and_surface(skin):
    sample, first = skin
    again = found(ndimage.zoom(sample.scan, 2, order=3, grid_mode=True, mode="nearest"))
    assert again.acquisition.scale == 2
    back = again.probability.reshape(72, 2, 112, 2, 96, 2).mean((1, 3, 5))
    assert f1(back > 0.5, first.probability > 0.5) > 0.88
    assert np.abs((again.surface[::2, ::2] - 0.5) / 2 - first.surface).mean() < 0.5


def test_a_frame_of_zeros_moves_the_surface_with_the_scan(skin):
    sample, first = skin
    assert found(np.pad(sample.scan, 9)).surface[9:-9, 9:-9] == pytest.approx(first.surface + 9, abs=0.2)


def test_what_is_given_wins(skin):
    given = {"modality": "pact", "depth": "-y", "vessels": "dark", "scale": 1.5}
    for name, value in given.items():
        assert getattr(inference.identify(skin[0].scan, Settings(**{name: value})), name) == value


def test_a_bright_bead_leaves_the_vessels_alone(skin):
    sample, first = skin
    away = np.linalg.norm(np.indices(sample.scan.shape) - np.array([50, 15, 15])[:, None, None, None], axis=0)
    mask = found(sample.scan + ndimage.gaussian_filter(30.0 * (away < 8), 1)).probability > 0.5
    assert mask[away > 30].sum() == pytest.approx((first.probability > 0.5)[away > 30].sum(), rel=0.03)


@pytest.mark.parametrize("fraction", [0.03, 0.3])
def test_a_bed_keeps_its_density(fraction):
    bed = synth.grow((48, 64, 64), synth.Vessels("strings", (6, 6), fraction, touching=True), 0).mask
    scan = ndimage.gaussian_filter(bed * 1.0, 1) + np.random.default_rng(0).normal(0, 0.07, bed.shape)
    assert (vg.segment(scan) > 0.5).mean() == pytest.approx(bed.mean(), rel=0.15)


@pytest.mark.parametrize("shape", [(4, 96, 96), (96, 4, 96), (96, 96, 4)])
def test_a_slab_of_noise_is_not_vessel(shape):
    assert (vg.segment(np.random.default_rng(0).normal(size=shape)) > 0.5).mean() < 0.001


def test_a_consensus_does_not_depend_on_the_order():
    votes = [
        Acquisition("pact", "-z"),
        Acquisition("pact", "+z", scale=2),
        Acquisition("rsom", "+x", scale=2),
    ]
    assert inference.consensus(votes) == inference.consensus(votes[::-1]) == Acquisition("pact", scale=2)


@pytest.mark.parametrize("depth", DEPTH_DIRECTIONS)
def test_an_upright_view_reads_and_writes_the_same_voxels(depth):
    array = np.arange(7 * 8 * 9).reshape(7, 8, 9)
    whole = np.swapaxes(array, 0, "zyx".index(depth[1]))[:: int(depth[0] + "1")]
    box = np.s_[1:6:3, 2:5, 0:7:2]
    assert np.array_equal(Upright(array, depth)[box], whole[box])
    Upright(array, depth)[box] = -whole[box]
    assert (whole[box] < 0).all()
    assert (array < 0).sum() == whole[box].size


def test_a_faint_skin_over_a_dense_bed_is_found():
    bed = {"kind": "tangle", "touching": True, "diameter": (4, 7), "fraction": 0.19}
    sample = synth.sample("tumour", (48, 80, 80), [0, 3], melanin=0.3, **bed)
    assert np.abs(found(sample.scan).surface - sample.surface).mean() < 3
