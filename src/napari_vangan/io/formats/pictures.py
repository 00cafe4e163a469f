"""PNG, JPEG and other 2D pictures. Their dots per inch are never a pixel size."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.axes import build_scan
from napari_vangan.io.checks import damaged
from napari_vangan.io.scan import Scan

NAME = "PNG, JPEG"
SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".ppm", ".pgm")
MAX_PIXELS = 80_000_000
_KINDS = ("PNG", "JPEG", "BMP", "GIF", "PPM")
_INVERTED_GREYS = np.repeat(np.arange(255, -1, -1), 3).tolist()


def load(path: Path, lazy: bool) -> Scan:
    with _opened(path) as picture:
        picture.verify()  # PNG's checksums, which decoding skips
    with _opened(path) as picture:
        if picture.format != "MPO" and getattr(picture, "is_animated", False):  # MPO: a camera's previews
            raise InputError(f"{path.name} is an animation: save it as a TIFF stack.")
        if picture.mode == "LA":
            data = np.asarray(picture.getchannel("L"))
        elif picture.mode == "1":
            data = np.asarray(picture.convert("L"))
        elif picture.mode == "P" and picture.getpalette() == _INVERTED_GREYS:
            data = np.asarray(picture)  # Fiji's inverting look-up table changes the display, not the values
        elif picture.mode == "P":
            data = np.asarray(picture.convert("RGBA"))[..., :3]
        elif len(picture.getbands()) > 1:
            data = np.asarray(picture.convert("RGB"))
        else:
            data = np.asarray(picture)
    return build_scan(path, data, "YXS"[: data.ndim])


def _opened(path: Path) -> Any:
    from PIL import Image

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
