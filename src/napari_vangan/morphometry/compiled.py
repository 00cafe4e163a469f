"""Compiling the inner loops with numba."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

# numba tests every signed index for being negative, which doubles the time of a tight loop.
unsigned: Any = np.uint64


@cache
def _version() -> str:
    """A digest of every module that holds compiled code."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(
        b"".join(source for source in sources if b"@kernel" in source or b"@helper" in source)
    ).hexdigest()[:8]


def helper(function: Callable[..., Any]) -> Any:
    """`function`, made callable from kernels. It may not make or return an array.

    That lets numba leave out the counting of references, which would take longer than the function does.
    """
    return register_jitable(error_model="numpy", _nrt=False)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """`function`, compiled on first use and kept on disk. Other threads run while it does."""
    # numba renews its cache only when a kernel's own file changes, and not when that of a helper does.
    function.__qualname__ += f"_{_version()}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # there is no writable folder for the cache, so each process compiles anew
        return njit(function, **options)
