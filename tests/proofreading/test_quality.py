import json

import numpy as np
import pytest
from scipy import ndimage

from napari_vangan import synth
from napari_vangan.inference import Segmentation
from napari_vangan.morphometry import measuring
from napari_vangan.progress import finish
from napari_vangan.proofreading import Quality, assessing, doubt_map, ranging
from napari_vangan.settings import Acquisition

from ..morphometry.drawn import CUBES, FINE_Z, line, star, turned
from .cases import NOT_VESSELS, drawn, not_vessels


@pytest.fixture(scope="module")
def network():
    return synth.grow((48, 96, 96), synth.Vessels(diameter=(3, 9)), 0).mask


def judged(probability, **more):
    stored = Acquisition() if probability.ndim == 3 else None
    return finish(assessing(probability > 0.5, segmentation=Segmentation(probability, stored), **more))


def test_a_given_network_is_good_on_any_grid(network):
    fork = turned(star((0, 40, 4), (120, 40, 2), (240, 40, 3)), 0)
    for mask, size in ((network, None), (network.any(axis=0), None), (drawn(fork, FINE_Z), FINE_Z)):
        quality = finish(assessing(mask, size))
        assert (quality.verdict, quality.reasons) == ("good", ())


@pytest.mark.parametrize("kind", NOT_VESSELS)
def test_other_shapes_are_no_network_however_sure_the_model_is(kind):
    masks = [not_vessels(kind, 7)] + ([] if kind == "sheets" else [not_vessels(kind, 7, (128, 128))])
    for mask in masks:
        for quality in (finish(assessing(mask)), judged(mask.astype("f4"))):
            # Dense speckle runs together into short worms.
            assert quality.verdict in (("poor", "check") if kind == "speckle" else ("poor",))
            assert ("sheets" if kind == "sheets" else "lumps") in quality.reasons[0].finding
            assert quality.reasons[0].advice.startswith("Check")


@pytest.mark.parametrize("ndim", [2, 3])
def test_the_score_falls_as_the_model_grows_unsure(network, ndim):
    mask = network if ndim == 3 else network.any(axis=0)
    sure, unsure, lost = (
        judged(np.where(mask, *levels)) for levels in ((0.98, 0), (0.75, 0.004), (0.55, 0.1))
    )
    assert sure.score > unsure.score > lost.score
    assert (sure.verdict, sure.reasons, lost.verdict) == ("good", (), "poor")
    assert "unsure" in lost.reasons[0]


def test_noise_is_named_when_the_scan_is_noisy(network):
    noise = np.random.default_rng(0).normal(size=network.shape)
    for level, named in ((0.02, False), (0.5, True)):
        reasons = judged(network * 0.6, image=network + level * noise).reasons
        assert any("noisy" in reason for reason in reasons) == named


def test_finding_nothing_is_poor_and_survives_a_record():
    quality = judged(np.zeros((4, 8, 8)))
    assert (str(quality), quality.reasons[0].finding) == ("poor (0.00)", "No vessels were found.")
    assert Quality.from_dict(json.loads(json.dumps(quality.to_dict()))) == quality


@pytest.fixture(scope="module")
def sure_and_faint():
    sure, faint = (drawn([line((0, y, -30), (0, y, 30), 3)]) for y in (-20, 20))
    return sure, faint, ndimage.gaussian_filter(sure.astype("f4"), 0.5) + 0.45 * faint


def test_doubt_marks_a_faint_vessel_and_not_the_wall_of_a_sure_one(sure_and_faint):
    sure, faint, probability = sure_and_faint
    doubt = doubt_map(probability)
    assert doubt[faint].min() > 150 > 2 * doubt[sure].max()
    assert not doubt[probability == 0].any()
    assert not doubt_map(probability, corrections=faint.astype("u1"))[faint].any()
    assert not doubt_map(np.zeros((5, 5))).any()


def test_a_range_spans_the_doubtful_vessel(sure_and_faint):
    def summarise(threshold):
        return (yield from measuring(sure_and_faint[2] > threshold, CUBES)).summary

    ranges = finish(ranging(0.5, summarise, finish(summarise(0.5))))
    assert ranges["total_length_um"] == pytest.approx((1200, 2400), rel=0.05)
    assert (ranges["components"], ranges["loops"]) == ((1, 2), (0, 0))
