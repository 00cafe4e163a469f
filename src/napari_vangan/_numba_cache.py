"""Somewhere for numba to keep compiled code, on a read-only install with no writable home.

With nowhere to write, numba refuses to import any module that asks for caching, skan's included.
"""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def provide() -> None:
    """Give numba a private temporary folder if it has no other. The code is then compiled in every run."""
    if os.access(Path(__file__).parent, os.W_OK):
        return
    from platformdirs import user_cache_path

    chosen = os.environ.get("NUMBA_CACHE_DIR")
    if (chosen and _is_writable(Path(chosen))) or _is_writable(user_cache_path("numba", appauthor=False)):
        return
    folder = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="vangan-numba-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if "numba" in sys.modules:  # napari has imported it, and it has read its settings
        sys.modules["numba"].config.CACHE_DIR = folder
