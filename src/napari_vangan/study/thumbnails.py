"""The small picture of a scan and its mask on the contact sheet."""

from io import BytesIO

import numpy as np
from PIL import Image

from napari_vangan.morphometry import Depths
from napari_vangan.pipeline import Result

SIDE = 280  # pixels
GAP = 4


def thumbnail(result: Result) -> bytes:
    """A JPEG of scan and mask in true proportion. A stack is seen from above, coloured by depth."""
    depths = result.measurements.depths if result.mask.ndim == 3 else None
    axis = "zyx".index(result.depth_direction[1])
    extent = np.multiply(result.mask.shape, result.measurements.voxel_size)
    height, width = np.delete(extent, axis) if depths else extent
    size = (
        max(1, round(SIDE * width / max(height, width))),
        max(1, round(SIDE * height / max(height, width))),
    )
    sheet = Image.new("RGB", (2 * SIDE + GAP, size[1]))
    for column, array in enumerate((np.asarray(result.scan.image()), result.mask)):
        view = Image.fromarray(_view(array, depths)).resize(size, Image.Resampling.LANCZOS)
        sheet.paste(view, (column * (SIDE + GAP) + (SIDE - size[0]) // 2, 0))
    jpeg = BytesIO()
    sheet.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


def _view(array: np.ndarray, depths: Depths | None) -> np.ndarray:
    if depths:
        from napari_vangan.morphometry.projection import depth_projection

        return depth_projection(array, depths)
    picture = np.nan_to_num(array.astype(np.float32), posinf=0, neginf=0)
    return (255 * (picture - picture.min()) / (np.ptp(picture) or 1)).astype(np.uint8)
