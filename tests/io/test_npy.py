import numpy as np
import pytest

from napari_vangan import InputError
from napari_vangan.io import read

STACK = np.random.default_rng(0).random((5, 6, 3))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("array", [STACK, np.asfortranarray(STACK), STACK.astype(">f4")[None]])
def test_a_volume(tmp_path, array, lazy):
    np.save(tmp_path / "a.npy", array)
    scan = read(tmp_path / "a.npy", lazy=lazy)
    assert (scan.axes, scan.voxel_size) == ("ZYX", None)
    np.testing.assert_allclose(scan.data, STACK)


def test_a_colour_picture(tmp_path):
    np.save(tmp_path / "a.npy", (255 * STACK).astype(np.uint8))
    assert read(tmp_path / "a.npy").axes == "YXS"


@pytest.mark.parametrize("content", [np.array([{"scan": STACK}]), STACK[0, 0], 1j * STACK])
def test_what_is_no_image_is_refused(tmp_path, content):
    np.save(tmp_path / "a.npy", content)
    with pytest.raises(InputError, match=r"a\.npy"):
        read(tmp_path / "a.npy")
