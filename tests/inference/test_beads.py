import dask.array
import numpy as np
import pytest
from scipy import ndimage

from napari_vangan.inference.beads import without_beads
from napari_vangan.inference.isotropic import content

Z, Y, X = np.ogrid[:64, :80, :80]
TUBE = (np.hypot(Z - 45, Y - 60) < 3) & (X >= 0)


def ball(radius, centre=(20, 20, 20)):
    return (Z - centre[0]) ** 2 + (Y - centre[1]) ** 2 + (X - centre[2]) ** 2 < radius**2


def imaged(brightness):
    return ndimage.gaussian_filter(brightness * 1.0, 1) + np.random.default_rng(0).normal(5, 0.05, TUBE.shape)


@pytest.mark.parametrize("stretch", [1, 4])
@pytest.mark.parametrize("sign", [1, -1])
def test_beads_read_as_background_and_the_rest_as_it_is(sign, stretch):
    beads = ball(7) | ball(4, (10, 30, 60))
    scan = sign * imaged(TUBE + 30 * beads).repeat(stretch, 0)
    seen = without_beads(dask.array.from_array(scan), (20 / stretch, 20, 20), content(scan))
    whole, far = seen[:, :, :], (ndimage.distance_transform_edt(~beads) > 7).repeat(stretch, 0)
    assert np.abs(whole[~far] - 5 * sign).max() < 0.3
    assert np.array_equal(whole[far], scan[far])
    assert np.array_equal(seen[17:90:3, 5:23, 18::2], whole[17:90:3, 5:23, 18::2])


@pytest.mark.parametrize(
    "scan",
    [
        imaged(30 * TUBE),
        imaged(30 * (np.hypot(Z - Y, Y - X) < 4)),
        imaged(TUBE + 5 * ball(7, (45, 60, 40))),
        imaged(30 * ball(25, (32, 40, 40))),
        imaged(30 * TUBE).T[:6],
    ],
    ids=["a vessel", "a slanting one", "a swelling", "an organ", "a vessel across a slab"],
)
def test_other_bright_things_stay(scan):
    assert without_beads(scan, None, content(scan)) is scan
