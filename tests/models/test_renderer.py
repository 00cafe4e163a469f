import numpy as np
import pytest
import torch
from scipy import signal

from napari_vangan.models import renderer

RSOM = torch.tensor([0])


def drawn(physics, mask, light=1.0):
    with torch.no_grad():
        return physics(mask[None, None], torch.zeros(1, 1, *mask.shape), light, RSOM)[0, 0].numpy()


def test_untrained_physics_is_beers_law():
    mask = torch.zeros(24, 10, 12)
    mask[5:12, 2:8, 3:9] = 1
    expected = np.zeros(24)
    expected[5:12] = 0.6 * np.exp(-0.4 * np.arange(7))
    assert drawn(renderer.Physics(), mask, 0.6)[:, 5, 5] == pytest.approx(expected, abs=1e-5)


def test_a_narrow_cone_hides_an_upright_vessel_and_keeps_a_level_sheet():
    physics = renderer.Physics()
    physics.response.data[0, :, renderer.KNOTS // 2 :] = -1 / renderer.PHYSICS_GAIN
    physics.levels.data[0, 0] = -1  # no absorption
    upright, level = torch.zeros(2, 48, 48, 48)
    upright[:, 23:25, 23:25] = level[24] = 1
    assert drawn(physics, upright)[24, 24, 24] < 0.05
    assert drawn(physics, level)[24, 24, 24] > 0.9


def test_the_envelope_is_scipys():
    physics = renderer.Physics()
    physics.levels.data[0, [0, 4]] = torch.tensor([-2, 1 / renderer.PHYSICS_GAIN])
    mask = torch.zeros(31, 6, 6)
    mask[10:14] = 1
    expected = np.abs(signal.hilbert(mask[:, 0, 0].numpy(), 31 + renderer.PADDING))[:31]
    assert drawn(physics, mask)[:, 3, 3] == pytest.approx(expected, abs=2e-3)


def test_squashing_can_be_undone():
    values = torch.linspace(-4, 4, 33)
    torch.testing.assert_close(renderer.unsquash(renderer.squash(values)), values)
