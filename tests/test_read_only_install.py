"""Root may write anywhere, so a file in the way stands for a folder that is read-only."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import napari_vangan

CODE = """
import os
os.access = lambda *_, **__: False
import {first}, napari_vangan
from napari_vangan.compiled import double
assert double(2) == 4
"""


@pytest.mark.skipif(sys.platform == "win32", reason="its cache folder does not follow HOME")
@pytest.mark.parametrize("first", ["os", "numba"])
def test_compiled_code_runs_with_nowhere_to_cache_it(tmp_path, first):
    package = tmp_path / "napari_vangan"
    package.mkdir()
    for path in Path(napari_vangan.__file__).parent.glob("*.py*"):
        shutil.copy(path, package)
    (package / "compiled.py").write_text("import numba\n@numba.njit(cache=True)\ndef double(x): return 2 * x")
    for path in (package / "__pycache__", tmp_path / "home"):
        path.touch()
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    environment = kept | {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", CODE.format(first=first)], env=environment, check=True)
