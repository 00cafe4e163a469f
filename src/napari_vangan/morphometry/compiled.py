"""Compiling the inner loops with numba."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

# numba tests every signed index for being negative, which doubles the time of a tight loop.
unsigned: Any = np.uint64


def helper(function: Callable[..., Any]) -> Any:
    """`function`, made callable from kernels. It may not make or return an array.

    That lets numba leave out the counting of references, which would take longer than the function does.
    """
    return register_jitable(error_model="numpy", _nrt=False)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """`function`, compiled on first use and kept on disk. Other threads run while it does."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # there is no writable folder for the cache, so each process compiles anew
        return njit(function, **options)
