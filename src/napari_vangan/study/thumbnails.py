"""The small picture of a scan and its mask on the contact sheet."""

from io import BytesIO

import numpy as np
from PIL import Image

from napari_vangan.settings import VoxelSize

SIDE = 280  # pixels
GAP = 4


def thumbnail(image: np.ndarray, mask: np.ndarray, voxel_size: VoxelSize) -> bytes:
    """A JPEG of the two side by side, in true proportion. A stack is seen from above, coloured by depth."""
    height, width = np.multiply(mask.shape, voxel_size)[-2:]
    size = (
        max(1, round(SIDE * width / max(height, width))),
        max(1, round(SIDE * height / max(height, width))),
    )
    sheet = Image.new("RGB", (2 * SIDE + GAP, size[1]))
    for column, array in enumerate((image, mask)):
        view = Image.fromarray(_view(array, mask.ndim)).resize(size, Image.Resampling.LANCZOS)
        sheet.paste(view, (column * (SIDE + GAP) + (SIDE - size[0]) // 2, 0))
    jpeg = BytesIO()
    sheet.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


def _view(array: np.ndarray, ndim: int) -> np.ndarray:
    if ndim == 3:
        from napari_vangan.morphometry.projection import depth_projection

        return depth_projection(array)
    picture = np.nan_to_num(array.astype(np.float32), posinf=0, neginf=0)
    return (255 * (picture - picture.min()) / (np.ptp(picture) or 1)).astype(np.uint8)
