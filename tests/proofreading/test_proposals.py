import numpy as np
import pytest
from scipy import ndimage

from napari_vangan.morphometry import measure
from napari_vangan.progress import finish
from napari_vangan.proofreading import proposing

from ..morphometry.drawn import CUBES, FINE_Z, line, star
from .cases import added_dice, applied, crossing, drawn, gap


def proposed(mask, size=CUBES, roi=None, **evidence):
    return finish(proposing(mask, measure(mask, size, roi=roi), **evidence))


def counts(mask, size=CUBES):
    summary = measure(mask, size).summary
    return summary["components"], summary["loops"]


@pytest.mark.parametrize("size", [CUBES, FINE_Z, (20.0, 20.0)])
@pytest.mark.parametrize("hinted", [True, False])
def test_a_broken_vessel_gets_one_join(size, hinted):
    whole, broken, _ = gap("arc", 3, size, length=10)
    probability = np.where(broken, 0.98, 0.3 * whole) if hinted else None
    (proposal,) = proposed(broken, size, probability=probability)
    assert proposal.kind == "gap"
    assert added_dice(whole, broken, proposal.edit) > 0.9
    assert proposal.point == pytest.approx(np.argwhere(whole & ~broken).mean(axis=0), abs=1)


@pytest.fixture(scope="module")
def flawed():
    """A wide and a thin vessel, each with a gap, and a speck that the model hardly believes in."""
    whole = drawn([line((0, -20, -60), (0, -20, 60), 5), line((0, 25, -60), (0, 25, 60), 2)])
    probability = 0.98 * whole
    probability[..., 44:52] *= 0.3
    probability[8:11, 8:11, 8:11] = 0.6
    return whole, probability > 0.5, probability


def test_the_wide_vessel_comes_first_and_accepting_all_mends_the_mask(flawed):
    whole, mask, probability = flawed
    proposals = proposed(mask, probability=probability)
    assert [round(each.point[1]) for each in proposals if each.kind == "gap"] == [28, 73]
    assert sorted(each.kind for each in proposals) == ["gap", "gap", "stray"]
    assert proposals[0].kind == "gap"
    for proposal in reversed(proposals):
        mask = applied(mask, proposal.edit)
    assert counts(mask) == (2, 0)
    assert np.count_nonzero(mask != whole) < 0.01 * whole.sum()


def test_nothing_is_proposed_against_a_correction_or_outside_the_region(flawed):
    whole, mask, probability = flawed
    corrections = np.select([whole & ~mask, mask & ~whole], [2, 1]).astype("u1")
    for given, undone in ((None, 3), (corrections, 0)):
        proposals = proposed(mask, probability=probability, corrections=given)
        assert sum(corrections[each.edit.index].any() for each in proposals) == undone
    region = np.zeros_like(mask)
    region[:, 60:] = True
    assert [round(each.point[1]) for each in proposed(mask, roi=region, probability=probability)] == [73]


def test_two_vessels_that_touch_are_parted():
    mask, _ = crossing(3)
    proposal = proposed(mask, probability=ndimage.gaussian_filter(mask.astype("f4"), 1))[0]
    assert proposal.kind == "contact"
    assert counts(applied(mask, proposal.edit)) == (2, 0)


def test_a_sound_or_empty_mask_gets_no_proposal():
    fork = drawn(star((0, 40, 3), (120, 40, 3), (240, 40, 3)))
    for mask in (fork, np.zeros_like(fork)):
        assert not proposed(mask)
        assert not proposed(mask, probability=mask.astype("f4"))


def test_a_mask_of_specks_alone_is_searched():
    mask = np.zeros((20, 60, 60), bool)
    mask[5:8, 5:8, 5:8] = mask[12, 50, 50] = True
    assert [(each.kind, each.edit.removed) for each in proposed(mask)] == [("stray", 1)]
