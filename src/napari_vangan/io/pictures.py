"""PNG, JPEG and other 2D pictures. Their dots per inch are never a pixel size."""

from pathlib import Path

import numpy as np
from PIL import Image

from napari_vangan.errors import InputError
from napari_vangan.io.axes import Stored
from napari_vangan.io.checks import damaged

MAX_PIXELS = 80_000_000
_KINDS = ("PNG", "JPEG", "BMP", "GIF", "PPM")


def load(path: Path, lazy: bool) -> Stored:
    with _opened(path) as picture:
        picture.verify()  # PNG's checksums, which decoding skips
    with _opened(path) as picture:
        if picture.format != "MPO" and getattr(picture, "is_animated", False):  # MPO: a camera's previews
            raise InputError(f"{path.name} is an animation: save it as a TIFF stack.")
        if picture.mode == "LA":
            data = np.asarray(picture.getchannel("L"))
        elif picture.mode == "1":
            data = np.asarray(picture.convert("L"))
        elif picture.mode == "P":
            data = np.asarray(picture.convert("RGBA"))[..., :3]
        elif len(picture.getbands()) > 1:
            data = np.asarray(picture.convert("RGB"))
        else:
            data = np.asarray(picture)
    return Stored(data, "YXS"[: data.ndim], (path,))


def _opened(path: Path) -> Image.Image:
    too_large = InputError(f"{path.name} is over the limit of {MAX_PIXELS:,} pixels: shrink or crop it.")
    try:
        picture = Image.open(path, formats=_KINDS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise damaged(path, "it does not start as a picture does") from None
    if picture.width * picture.height > MAX_PIXELS:
        picture.close()
        raise too_large
    return picture
