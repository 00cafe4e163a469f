"""What `len(scan.shape)` replaces."""

from typing import Any


def spatial_ndim(image: Any) -> int:
    return 2 if len(image.shape) == 3 and image.shape[2] == 3 else len(image.shape)
