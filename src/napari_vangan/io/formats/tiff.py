"""TIFF from ImageJ, OME, MATLAB and Python."""

import math
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.axes import build_scan
from napari_vangan.io.checks import check_claim, damaged, size_text
from napari_vangan.io.formats import _ome_xml
from napari_vangan.io.formats._lazy import SMALL_BYTES, lazily, mapped
from napari_vangan.io.formats._tiff_checks import check_chain, check_page_count, check_series
from napari_vangan.io.formats._units import microns, unless_print_size
from napari_vangan.io.scan import Scan

NAME = "TIFF"
SUFFIXES = (".ome.tif", ".ome.tiff", ".ome.btf", ".tif", ".tiff", ".btf", ".tf8")
_MAX_CHANNELS = 8  # more than a Fiji composite can show
_WHITE_IS_ZERO, _RGB = 0, 2  # values of the PhotometricInterpretation tag
_TAG_UNITS = {3: "cm", 4: "mm", 5: "um"}


def load(path: Path, lazy: bool) -> Scan:
    import tifffile

    check_chain(path)
    with tifffile.TiffFile(path, is_uniform=False) as tiff:  # "uniform" is a guess from a few pages
        description, promised = _header(path, tiff)
        check_claim(path, promised, tiff.pages.first.dtype, lazy=True)  # before tifffile acts on it
        series = _series(path, tiff)
        if series.size < math.prod(promised):
            raise damaged(path, f"its header says {size_text(promised)}, and it holds less")
        check_claim(path, series.shape, series.dtype, lazy=lazy)
        check_series(path, series)
        sources = tuple(dict.fromkeys([path, *_other_files(tiff, series)]))
        data = _pixels(path, series, lazy)
        axes = _axes(series, description)
        if "S" in axes and (extras := _alpha_samples(series.keyframe)):
            data = data[(slice(None),) * axes.index("S") + (slice(-extras),)]
        if data.dtype == bool:
            data = _black_and_white(data, series.keyframe)
        if series.kind == "ome":
            pixels = ElementTree.fromstring(tiff.ome_metadata or "").findall(".//{*}Pixels")[0]
            sizes, note = _ome_xml.sizes(pixels)
            names = _ome_xml.channel_names(pixels)
            return build_scan(path, data, axes, sizes, sources=sources, channel_names=names, size_note=note)
        return build_scan(path, data, axes, _sizes(series.keyframe, description), sources=sources)


def files(path: Path) -> tuple[Path, ...]:
    return load(path, lazy=True).sources if ".ome." in path.name.lower() else (path,)


def _black_and_white(bits: Any, page: Any) -> Any:
    """A 1-bit image as 0 for black and 255 for white.

    tifffile marks every boolean array that it saves as WhiteIsZero, though True is meant to be bright.
    """
    is_inverted = page.photometric == _WHITE_IS_ZERO and not page.software.startswith("tifffile")
    return (~bits if is_inverted else bits) * np.uint8(255)


def _header(path: Path, tiff: Any) -> tuple[dict[str, Any], list[int]]:
    """ImageJ's or tifffile's description, and the least that the file promises to hold."""
    import tifffile

    page = tiff.pages.first
    if page.dtype is None:
        raise InputError(f"{path.name} has an unknown number type: save it as 8-, 16- or 32-bit.")
    if page.shaped_description:
        description = tifffile.tifffile.shaped_description_metadata(page.shaped_description)
        return description, [int(size) for size in description["shape"]]
    description = tiff.imagej_metadata or {}
    planes = math.prod(int(description.get(key, 1)) for key in ("frames", "slices", "channels"))
    counts = [max(planes, int(description.get("images", 1)))]
    images = ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels") if tiff.ome_metadata else []
    if len(images) > 1:
        raise _several(path, len(images))
    counts += [math.prod(int(pixels.get("Size" + axis, 1)) for axis in "TCZ") for pixels in images]
    check_page_count(path, max(counts))
    return description, [max(counts), page.imagelength, page.imagewidth]


def _several(path: Path, count: int) -> InputError:
    return InputError(f"{path.name} holds {count} images: save the one you want as a file of its own.")


def _series(path: Path, tiff: Any) -> Any:
    """The one image in the file, thumbnails aside."""
    import tifffile

    found: list[Any] = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series
    if len(found) == 1:
        return found[0]
    first = found[0].keyframe
    pages = sorted((page for series in found for page in series.pages), key=lambda page: page.treeindex)
    by_page = all(s.kind == "generic" or (s.kind == "shaped" and s.size == first.size) for s in found)
    if not by_page:
        raise _several(path, len(found))
    for number, page in enumerate(pages, 1):
        if (page.shape, page.dtype) != (first.shape, first.dtype):
            raise InputError(
                f"Page {number} of {path.name} is {size_text(page.shape)} {page.dtype}, unlike the first "
                f"({size_text(first.shape)} {first.dtype}): save the stack without it."
            )
    shape = (len(pages), *first.shape)
    return tifffile.TiffPageSeries(pages, shape, first.dtype, "I" + first.axes, kind="generic")


def _other_files(tiff: Any, series: Any) -> list[Path]:
    """An OME-TIFF can be spread over several files."""
    return [Path(page.parent.filehandle.path) for page in series.pages if page.parent is not tiff]


def _pixels(path: Path, series: Any, lazy: bool) -> Any:
    if lazy and series.dataoffset is not None:
        dtype = series.dtype.newbyteorder(series.parent.byteorder)
        file = series.parent.filehandle.path
        return mapped(partial(np.memmap, file, dtype, "r", series.dataoffset, series.shape), path)
    if lazy and series.nbytes > SMALL_BYTES and len({page.keyframe.hash for page in series.pages}) == 1:
        import zarr

        return lazily(zarr.open_array(series.aszarr(level=0), mode="r"), path)
    check_claim(path, series.shape, series.dtype)
    return series.asarray().reshape(series.shape)


def _axes(series: Any, description: dict[str, Any]) -> str:
    """The series' axes, less the names that tifffile makes up when it writes an array that has none."""
    axes, page = series.axes, series.keyframe
    from_python = page.software.startswith("tifffile")
    if series.kind == "imagej":
        if axes == "CYX" and from_python and (series.shape[0] > _MAX_CHANNELS or "spacing" in description):
            return "ZYX"
    elif series.kind != "ome" and from_python and "axes" not in description:
        if axes.endswith("SYX"):  # three or four slices, taken for colour planes
            return axes.replace("S", "Q")
        if series.kind == "shaped" and "S" not in axes and len(axes) > 3:
            return "Q" * len(axes)
    return axes


def _alpha_samples(page: Any) -> int:
    """How many of the last samples are transparency rather than signal."""
    is_colour = page.photometric == _RGB
    return len(page.extrasamples) if is_colour or any(page.extrasamples) else 0


def _sizes(page: Any, description: dict[str, Any]) -> dict[str, float | None]:
    unit = description.get("unit")
    lateral = unit or _TAG_UNITS.get(page.tags.valueof("ResolutionUnit"))
    sizes = {"Z": microns(description.get("spacing"), description.get("zunit", unit))}
    for axis, axis_unit in (("Y", description.get("yunit", lateral)), ("X", lateral)):
        pixels, length = page.tags.valueof(axis + "Resolution", (0, 0))[:2]
        size = microns(length / pixels, axis_unit) if pixels else None
        typed_in = "unit" in description and axis_unit != "cm"
        if not (typed_in and page.is_imagej) and pixels == length:  # what writers store when told nothing
            size = None
        sizes[axis] = size if typed_in else unless_print_size(size)
    return sizes
