import numpy as np
import pytest

from napari_vangan import synth

SHAPE = (64, 80, 80)


@pytest.mark.parametrize("kind", ["skin", "tumour"])
def test_vessels_lie_under_the_epidermis(kind):
    sample = synth.sample(kind, SHAPE, 2)
    z, y, x = np.nonzero(sample.mask)
    assert len(z) > 1000
    assert (z > sample.epidermis_base[y, x]).all()


def test_skin_tone_changes_the_scan_and_not_the_vessels():
    light, dark = (synth.sample("skin", SHAPE, 2, melanin=melanin) for melanin in (0.3, 4))
    assert np.array_equal(light.mask, dark.mask)
    epidermis = light.network.layers.epidermis(SHAPE[0]) > 0.5
    assert dark.scan[epidermis].mean() > 4 * light.scan[epidermis].mean()


def test_the_surface_has_the_slope_and_the_water_asked_for():
    tissue = synth.Tissue(water=7, slope=0.3, waves=0, epidermis=6, ridges=0)
    sample = synth.sample("skin", SHAPE, tissue=tissue)
    assert sample.surface.min() == pytest.approx(7)
    assert np.hypot(*np.gradient(sample.surface)) == pytest.approx(0.3, abs=1e-3)
    assert sample.epidermis_base - sample.surface == pytest.approx(6, abs=1e-3)
