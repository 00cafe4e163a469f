"""The one pipeline, from a scan to its `Result`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_vangan import io
from napari_vangan.pipeline import earlier, large
from napari_vangan.pipeline.provenance import Provenance
from napari_vangan.pipeline.result import Result
from napari_vangan.pipeline.scans import in_memory, open_scan, own_sizes
from napari_vangan.pipeline.voxel_sizes import GivenSize, given_voxel_size
from napari_vangan.progress import Progress, Work, finish
from napari_vangan.settings import Acquisition, Settings


def analyze(
    scan: Any,
    voxel_size: GivenSize | None = None,
    *,
    roi: Any = None,
    corrections: Any = None,
    device: str | None = None,
    **settings: Any,
) -> Result:
    """Find the vessels in a scan, and the tissue that they lie in, ready to measure and save.

    The widget, the commands and studies all run this pipeline.

    Parameters
    ----------
    scan : path, Scan or array
        A (z, y, x) stack or a (y, x) picture. One that holds only zero and one other value is a mask, and is
        measured as it is.
    voxel_size : sequence of float, float or str, optional
        In µm along each axis, in place of the scan's own. One number means cubes. Text may carry a unit or
        name the axes, as in ``"0.02 mm"`` or ``"x=20 y=20 z=4"``.
    roi : path, array or dict, optional
        Measure only here: a Fiji ``.roi`` or ``.zip``, a mask, a label image, or masks by name.
    corrections : array, optional
        On the scan's grid: 0 is untouched, 1 is vessel and 2 is not vessel.
    device : str, optional
        ``"cpu"``, ``"cuda"``, ``"cuda:1"`` or ``"mps"``. By default, the fastest that works.
    **settings
        Any of the settings, such as ``threshold=0.4`` or ``channel=1``.

    Returns
    -------
    Result
        Its measurements and quality are worked out when they are first asked for.

    Examples
    --------
    >>> result = vg.analyze("scan.tif", min_size=20)
    >>> result.summary["total_length_um"]
    >>> result.save("results")
    """
    chosen = Settings(**settings)
    return finish(
        analyzing(scan, chosen, voxel_size=voxel_size, roi=roi, corrections=corrections, device=device)
    )


def analyzing(
    scan: Any,
    settings: Settings | None = None,
    *,
    voxel_size: GivenSize | None = None,
    roi: Any = None,
    corrections: Any = None,
    name: str | None = None,
    device: str | None = None,
    is_mask: bool | None = None,
    resume: str | os.PathLike[str] | None = None,
    out: Any = None,
) -> Work[Result]:
    """`analyze`, step by step.

    Parameters
    ----------
    name : str, optional
        The stem of the result's files. By default, the scan's name.
    is_mask : bool, optional
        Whether to take the scan as a finished mask. By default, its values decide.
    resume : path, optional
        A folder of results. The corrections that it holds for this scan are applied, and its probabilities
        are used again if segmenting would only repeat them.
    out : array, optional
        A zero-filled array for the probabilities, such as a Zarr array. The scan then stays on disk.
    """
    yield Progress("Reading", 0)
    settings = settings or Settings()
    given, as_read = scan, open_scan(scan, settings)
    scan = open_scan(as_read, None, voxel_size)
    settings = replace(settings, channel=scan.channel, time=scan.time, depth_axis=scan.depth_axis)
    if is_mask is None:
        is_mask = settings.values is not None or io.is_mask(scan)
    if out is None:
        large.check_measurable(scan.shape)
        scan = in_memory(scan)
    provenance = Provenance(scan)
    if is_mask:
        scan = io.mask_of(scan, settings.values)
        if scan.data is provenance.scan.data:  # the caller's own, which may change before it is measured
            scan = replace(scan, data=scan.data.copy())
    weights = None if is_mask else earlier.model_hash(settings, len(scan.shape))
    # A wrong region or corrections are refused here, before the wait.
    result = Result(scan, settings, None, weights, name or scan.name, provenance=provenance)
    result = result.replace(roi=roi, corrections=corrections)
    saved = None if resume is None else earlier.saved_for(result, Path(resume))
    if saved and out is None:
        result = earlier.with_probabilities(result, saved)
    if not is_mask and result.segmentation is None:
        yield Progress("Loading the model", 0)
        from napari_vangan.inference import segmenting

        found = yield from segmenting(scan, None, settings, device=device, out=out)
        result = replace(result, segmentation=found)
    if voxel_size is not None and isinstance(result.acquisition, Acquisition):  # too fine for its scanner?
        given_voxel_size(voxel_size, own_sizes(as_read), result.acquisition.modality)
    if saved:
        result = earlier.with_corrections(result, saved)
    if isinstance(given, io.Scan) and "C" in given.axes and "C" not in scan.axes:
        result._cache["signal"] = given.select(time=scan.time, depth_axis=scan.depth_axis)
    return result
