"""A DICOM series: a folder of slices, any one of its files, or one file of many frames."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_vangan.errors import InputError
from napari_vangan.io.axes import build_scan
from napari_vangan.io.checks import NotAScanError, check_claim, check_present, damaged, reading
from napari_vangan.io.formats._units import even_step, microns
from napari_vangan.io.names import format_of, is_hidden
from napari_vangan.io.scan import Scan

NAME = "DICOM"
SUFFIXES = (".dcm", ".dicom", ".ima")
_MAX_TILT = 0.02  # how far slices may slide sideways for each step along the stack: about one degree


class _Frame(NamedTuple):
    file: Path
    header: Any
    number: int  # within the file

    def get(self, group: str, tag: str) -> Any:
        """A tag that a file of many frames keeps for each frame, or for all, and other files at the top."""
        own = self.header.get("PerFrameFunctionalGroupsSequence", ())[self.number : self.number + 1]
        for groups in (*own, *self.header.get("SharedFunctionalGroupsSequence", ())):
            if groups.get(group) and tag in groups.get(group)[0]:
                return groups.get(group)[0].get(tag)
        return self.header.get(tag)


def load(path: Path, lazy: bool) -> Scan:
    frames, z_step, note = _in_order(_frames(path), path)
    first = frames[0].header
    shape = (len(frames), first.Rows, first.Columns, first.get("SamplesPerPixel", 1))
    check_claim(path, shape[:3], f"u{max(1, first.BitsAllocated // 8)}")
    sources = dict.fromkeys(frame.file for frame in frames)
    pixels = {file: _pixels(file, shape[1:]) for file in sources}
    stack = np.stack([_rescaled(pixels[frame.file][frame.number], frame) for frame in frames])
    row, column = frames[0].get("PixelMeasuresSequence", "PixelSpacing") or (None, None)
    sizes = {axis: microns(size, "mm") for axis, size in zip("ZYX", (z_step, row, column), strict=True)}
    if set(sizes.values()) == {1000} and first.get("Modality") not in ("CT", "MR", "PT"):
        sizes, note = (
            {},
            "The file's spacing is 1 mm on every axis, which converters write when they know none.",
        )
    return build_scan(path, stack, "ZYXS", sizes, sources=tuple(sources), size_note=note)


def files(path: Path) -> tuple[Path, ...]:
    return (path,) if path.is_dir() else tuple(sorted({frame.file for frame in _frames(path, listing=True)}))


def recognises(path: Path) -> bool:
    return any(map(_is_dicom, path.iterdir() if path.is_dir() else [path]))


def _is_dicom(file: Path) -> bool:
    """Scanners often give their files no suffix."""
    if is_hidden(file) or not file.is_file() or file.name.upper() == "DICOMDIR":
        return False
    if format_of(file):
        return format_of(file) == "dicom"
    with file.open("rb") as opened:
        return opened.read(132)[128:] == b"DICM"


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    """pydicom warns of the small departures from the standard that most scanners make."""
    with reading(file), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


def _frames(path: Path, *, listing: bool = False) -> list[_Frame]:
    """The frames of the folder's one series, or of the series that this file belongs to.

    A damaged file may be one of the series, so it is refused, unless we are only `listing` the files.
    """
    if not path.is_dir():
        own = _frames_in(path)
        if not own:
            raise NotAScanError(f"{path.name} holds no image: open one of the series' slices.")
        if len(own) > 1 or not own[0].header.get("SeriesInstanceUID"):
            return own
    series = defaultdict(list)
    for file in filter(_is_dicom, sorted((path if path.is_dir() else path.parent).iterdir())):
        with suppress(InputError) if listing else nullcontext():
            for frame in _frames_in(file):
                series[frame.header.get("SeriesInstanceUID")].append(frame)
    if not path.is_dir():
        return series[own[0].header.SeriesInstanceUID] or own
    stacks = [frames for frames in series.values() if len(frames) > 1]  # a lone picture is a scout view
    if not stacks:
        raise NotAScanError(f"{path.name} holds no series of DICOM slices: open a file inside it.")
    if len(stacks) > 1:
        raise InputError(
            f"{path.name} holds {len(stacks)} DICOM series: open one file of the series that you want, "
            f"such as {stacks[0][0].file.name} or {stacks[1][0].file.name}."
        )
    return stacks[0]


def _frames_in(file: Path) -> list[_Frame]:
    import pydicom

    with _reading(file):
        check_present(file)
        header = pydicom.dcmread(file, defer_size=1024)  # the pixels stay on disk
        if "PixelData" not in header:
            kind = header.file_meta.get("MediaStorageSOPClassUID")
            if kind is None or kind.name == kind or "Image" in kind.name:
                raise damaged(file, "it ends before its pixels")
            return []  # a report or a list of outlines
        count = int(header.get("NumberOfFrames") or 1)
        check_claim(file, (count, header.Rows, header.Columns), np.uint8)
        return [_Frame(file, header, number) for number in range(count)]


def _in_order(frames: list[_Frame], path: Path) -> tuple[list[_Frame], float | None, str]:
    """The frames along the stack, the step in mm, and why it is unknown if it is.

    Files' names and numbers need not follow the slices, and the slices' thickness need not be their step.
    """
    places = [frame.get("PlanePositionSequence", "ImagePositionPatient") for frame in frames]
    plane = frames[0].get("PlaneOrientationSequence", "ImageOrientationPatient")
    if len(frames) == 1:
        return frames, None, ""
    is_one_file = frames[0].file == frames[-1].file
    if not (plane and all(places)) or (is_one_file and all(place == places[0] for place in places)):
        numbered = sorted(frames, key=lambda frame: int(frame.header.get("InstanceNumber") or 0))
        step = frames[0].get("PixelMeasuresSequence", "SpacingBetweenSlices")
        return numbered, step and abs(step), "The slices have no positions."
    points = np.array(places, float)
    normal = np.cross(*np.reshape(np.array(plane, float), (2, 3)))
    order = np.argsort(points @ normal)
    step = even_step(points[order] @ normal)
    if not step:
        raise InputError(
            f"The slices of {path.name} are not evenly spaced: one is missing or repeated, or the series "
            "holds several volumes. Export one whole volume."
        )
    slide = np.linalg.norm(np.cross(points[order[-1]] - points[order[0]], normal))
    if slide > _MAX_TILT * step * (len(frames) - 1):
        raise InputError(
            f"The slices of {path.name} are tilted against the stack: resample it upright first."
        )
    return [frames[index] for index in order], step, ""


def _pixels(file: Path, shape: tuple[int, ...]) -> np.ndarray:
    """The file's frames, each of `shape`: rows, columns and colours."""
    import imagecodecs
    import pydicom
    from pydicom import uid

    with _reading(file):
        dataset = pydicom.dcmread(file)
        if (dataset.Rows, dataset.Columns) != shape[:2]:
            raise InputError(f"{file.name} differs in size from the rest of its series: move it elsewhere.")
        # pydicom leaves these lossless forms of JPEG to optional packages.
        decode = {
            uid.JPEGLossless: imagecodecs.ljpeg_decode,
            uid.JPEGLosslessSV1: imagecodecs.ljpeg_decode,
            uid.JPEGLSLossless: imagecodecs.jpegls_decode,
        }.get(dataset.file_meta.TransferSyntaxUID)
        if decode is None:
            return dataset.pixel_array.reshape(-1, *shape)
        count = int(dataset.get("NumberOfFrames") or 1)
        packed = pydicom.encaps.generate_frames(dataset.PixelData, number_of_frames=count)
        frames = np.array([decode(frame) for frame in packed]).reshape(-1, *shape)
        if not dataset.PixelRepresentation:
            return frames
        spare = 8 * frames.itemsize - dataset.BitsStored  # JPEG has no sign, so it is the highest stored bit
        return (frames << spare).view(f"i{frames.itemsize}") >> spare


def _rescaled(plane: np.ndarray, frame: _Frame) -> np.ndarray:
    """The plane in the scanner's units. Each slice may have its own scale."""
    slope = float(frame.get("PixelValueTransformationSequence", "RescaleSlope") or 1)
    intercept = float(frame.get("PixelValueTransformationSequence", "RescaleIntercept") or 0)
    return plane if (slope, intercept) == (1, 0) else plane.astype(np.float32) * slope + intercept
