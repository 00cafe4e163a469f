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
