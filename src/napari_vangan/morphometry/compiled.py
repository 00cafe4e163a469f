"""Compiling the inner loops with numba."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

# numba tests every signed index for being negative, which doubles the time of a tight loop.
unsigned: Any = np.uint64


def kernel(function: Callable[..., Any]) -> Any:
    """`function`, compiled on first use and kept on disk. Other threads run while it does."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # there is no writable folder for the cache, so each process compiles anew
        return njit(function, **options)
