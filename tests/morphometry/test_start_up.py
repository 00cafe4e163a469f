import subprocess
import sys

from numba.core import caching

from napari_vangan.morphometry.compiled import kernel


def test_kernels_compile_where_no_cache_can_be_written(monkeypatch):
    def refuse(_):
        raise PermissionError

    def double(number):
        return 2 * number

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert kernel(double)(2) == 4


def test_the_metrics_and_the_skin_need_neither_numba_nor_pandas():
    code = (
        "import sys; from napari_vangan.morphometry import METRICS, Depths, Skin;"
        "sys.exit('numba' in sys.modules or 'pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_warming_up_leaves_nothing_to_compile():
    code = """
import numpy as np
from numba.core import event
from scipy import ndimage
from napari_vangan.morphometry import Skin, measure, warm_up

warm_up()
mask = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(24, 40, 40)), 1.5) > 0.03
z, y, x = np.indices(mask.shape)
hollow = np.abs(np.hypot(z - 12, y - 20) - 7) < 1
skin = Skin(y[0] / 9, y[0] / 9 + 2, mask.shape, None)
with event.install_recorder("numba:compiler_lock") as loading:
    measure(mask, (4, 20, 20), skin=skin, signal=z)
    measure(hollow, 1, depth="-y", roi=x > 3)
    measure(mask[5], 1)
    measure(mask & False, 1)
assert not loading.buffer
"""
    subprocess.run([sys.executable, "-c", code], check=True)
