"""Segment and measure blood vessels.

The public names are listed in ``__init__.pyi``. Each is imported when it is first used, so that importing the
package loads no torch, napari or Qt.
"""

import lazy_loader

from napari_vangan import _numba_cache

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_numba_cache.provide()
