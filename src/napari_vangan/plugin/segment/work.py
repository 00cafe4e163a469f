"""What the Segment widget's worker does. Nothing here touches a layer or a control."""

import hashlib
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io, pipeline
from napari_vangan.errors import InputError
from napari_vangan.pipeline import Result, masks
from napari_vangan.progress import Progress, Work, subprogress
from napari_vangan.settings import Acquisition, PictureAcquisition, Settings

FINGERPRINT_VOXELS = 2_000_000  # sampled to recognise a scan

ScanReader = Callable[[], io.Scan]


@dataclass(frozen=True, eq=False)
class Measured:
    """A result whose tables are ready, if it has a voxel size."""

    result: Result
    paths: list[np.ndarray]  # smooth centrelines, in voxels
    version: int  # of the session, when its snapshot was taken


def fingerprint(scan: io.Scan) -> str:
    """Names a scan by its voxels, so that it is recognised under any name and in any format."""
    step = math.ceil((scan.data.size / FINGERPRINT_VOXELS) ** (1 / 3))
    sample = np.asarray(scan.data[(slice(None, None, step),) * scan.data.ndim], np.float32)
    return hashlib.sha256(repr(scan.data.shape).encode() + sample.tobytes()).hexdigest()[:32]


def analyzing(read: ScanReader, settings: Settings, **options: Any) -> Work[tuple[Result, str]]:
    """The result, and the scan's fingerprint."""
    yield Progress("Reading", 0)
    scan = read()
    settings = replace(settings, channel=None, time=None, depth_axis=None)  # the layer is already one stack
    result = yield from subprogress(pipeline.analyzing(scan, settings, **options), 0, 0.98)
    yield Progress("Making the mask", 0.98)
    if result.segmentation is not None:
        from napari_vangan.inference import devices

        if options.get("device") is None and (note := devices.fallback_note()) not in (None, *result.notes):
            result = replace(result, notes=(*result.notes, str(note)))
    return result, fingerprint(scan)


def previewing(
    read: ScanReader, settings: Settings, box: Any, device: str | None, *, draft: bool = False
) -> Work[np.ndarray]:
    yield Progress("Loading the model", 0)
    from napari_vangan.inference import segmenting

    return (yield from segmenting(read(), None, settings, region=box, device=device, draft=draft)).probability


def identifying(
    read: ScanReader, settings: Settings, device: str | None
) -> Work[Acquisition | PictureAcquisition | None]:
    yield Progress("Looking at the scan", 0)
    from napari_vangan import inference

    with suppress(InputError):  # Segment will say what is wrong with the scan
        return inference.identify(read(), settings, device=device)
    return None


def measuring(snapshot: Callable[[], Result], version: int) -> Work[Measured]:
    """The mask without its small objects is given as a detail, as soon as it is known."""
    yield Progress("Measuring", 0)
    result = snapshot()
    if result.settings.min_size > 1:
        yield Progress("Measuring", 0, result.uncorrected)
    if result.voxel_size is None:  # centrelines can be drawn in voxels, and nothing else is shown
        from napari_vangan import morphometry

        traced = yield from morphometry.measuring(result.measured_mask(), 1)
    else:
        traced = yield from result.measuring()
        result.summary, result.region_summaries  # noqa: B018
    return Measured(result, traced.paths, version)


def counting(probability: np.ndarray) -> Work[np.ndarray]:
    yield Progress("Counting", 0)
    import matplotlib.figure  # noqa: F401  (here, so that plotting the counts does not hold up the window)

    return masks.histogram(probability)


def exporting(measure: Work[Measured], folder: Path, centre: Any) -> Work[tuple[Measured, Path]]:
    measured = yield from subprogress(measure, 0, 0.4)
    result, parts = measured.result, {}
    if centre is not None:
        parts["sholl.csv"] = lambda path: io.write_csv(path, result.measurements.sholl(centre))
    extra = None if centre is None else {"sholl_centre": [int(at) for at in centre]}
    saving = pipeline.saving(result, folder, extras=True, parts=parts, extra=extra)
    return measured, (yield from subprogress(saving, 0.4, 1))


def viewing(read: ScanReader, snapshot: Callable[[], Result] | None, *, side: bool) -> Work[tuple[Any, Any]]:
    """The scan from the side or the vessels from above, as RGB, and the `Depths` behind the picture.

    Until there is a result, the scan stands in for the vessels.
    """
    yield Progress("Projecting", 0)
    from napari_vangan.morphometry import projection

    result = snapshot() if snapshot else Result(read(), Settings(), None)
    depths = result.depths
    if side:
        return projection.side_view(result.scan, depths), depths
    return projection.depth_projection(result.mask if snapshot else result.scan.image(), depths), depths
