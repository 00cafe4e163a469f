import math

import numpy as np
import pytest
from scipy import ndimage

import napari_vangan as vg
from napari_vangan import synth
from napari_vangan.synth.grammar import daughters

SHAPE = (48, 72, 64)


@pytest.mark.parametrize("kind", synth.KINDS)
def test_a_seed_fixes_the_network(kind):
    first, again, other = (synth.grow(SHAPE, synth.Vessels(kind, (3, 8)), seed).mask for seed in (1, 1, 2))
    assert first.any()
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("kind", synth.KINDS)
def test_the_graph_runs_inside_the_mask(kind):
    network = synth.grow(SHAPE, synth.Vessels(kind, (3, 8)), 0)
    points = np.array(network.points)
    assert network.mask[tuple(np.rint(points[network.holds(points, -0.1)]).astype(int).T)].all()
    assert network.truth(10)["vessel_volume_mm3"] == pytest.approx(network.mask.sum() * 1e-6)


@pytest.mark.parametrize(("fraction", "diameter"), [(0, (3, 8)), (0.004, (2, 2)), (0.4, (4, 20))])
def test_the_share_of_the_volume_is_reached(fraction, diameter):
    vessels = synth.Vessels(diameter=diameter, fraction=fraction, touching=True)
    assert fraction <= synth.grow(SHAPE, vessels, 0).mask.mean() <= 1.3 * fraction


def test_a_vessel_can_be_eighty_voxels_wide():
    mask = synth.grow((100, 100, 100), synth.Vessels("strings", (80, 80), 0.2), 0).mask
    assert ndimage.distance_transform_edt(mask).max() >= 39


def test_even_daughters_follow_murray_and_zamir():
    (first, left), (second, right) = daughters(10, 10 / 2 ** (1 / 3))
    assert first**3 + second**3 == pytest.approx(1000)
    assert (math.degrees(left), math.degrees(right)) == pytest.approx((37.47, -37.47), abs=0.01)


def test_trees_have_loops_only_when_asked():
    def loops(share):
        vessels = synth.Vessels(diameter=(3, 8), fraction=0.05, loops=share)
        return synth.grow((64, 96, 96), vessels, 0).truth(1)["loops"]

    assert loops(0) == 0 < loops(1)


@pytest.mark.parametrize("shape", [(2, 50, 50), (50, 50), (1000, 1000, 1000)])
def test_a_box_past_the_limits_is_refused(shape):
    with pytest.raises(vg.InputError, match="three sides"):
        synth.grow(shape, synth.Vessels())
