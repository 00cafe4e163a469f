"""The files of a result: for each ending, a function that writes it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.pipeline.result import Result

Writer = Callable[[Path], object]


def _tiff(image: Any, result: Result, **options: Any) -> Writer:
    return lambda path: io.write_tiff(path, image, result.voxel_size, compress=True, **options)


def images(result: Result) -> dict[str, Writer]:
    if not result.segmentation:
        return masks(result)
    return {"probability.tif": _tiff(result.probability, result)} | masks(result)


def masks(result: Result) -> dict[str, Writer]:
    writers = {"mask.tif": _tiff(result.mask, result)}
    if result.scan.header is not None:
        writers["mask.nii.gz"] = lambda path: io.write_nifti_mask(path, result.mask, result.scan)
    return writers


def corrections(result: Result) -> dict[str, Writer]:
    writers: dict[str, Writer] = {}
    if result.edits is not None:
        writers["corrections.tif"] = _tiff(result.edits, result)
    if result.surface is not None or result.epidermis_base is not None:
        maps = skin_corrections(result)
        writers["skin_corrections.tif"] = lambda path: io.write_tiff(path, maps, None, compress=True)
    return writers


def for_reopening(result: Result) -> dict[str, Writer]:
    """The user's own work, and whatever else `load` could not work out again."""
    writers = corrections(result)
    if result.roi:
        writers["region.npz"] = lambda path: _write_region(path, result)
    found = result.segmentation
    if found and found.surface is not None:
        maps = _maps(found.surface, found.epidermis_base)
        writers["skin.tif"] = lambda path: io.write_tiff(path, maps, None, compress=True)
    if found and result.scan_found and not result.scan.sources:
        writers["input.tif"] = _tiff(result.scan.image(), result, rgb="S" in result.scan.axes)
    return writers


def _write_region(path: Path, result: Result) -> None:
    """Parts may overlap, so each is an array of its own, eight voxels to a byte."""
    assert result.roi
    np.savez_compressed(path, *(np.packbits(mask) for mask in result.roi.masks.values()))


def skin_corrections(result: Result) -> np.ndarray:
    return _maps(result.surface, result.epidermis_base)


def _maps(*maps: np.ndarray | None) -> np.ndarray:
    """A plane for each map, which is NaN if there is none."""
    return np.array(np.broadcast_arrays(*(np.nan if plane is None else plane for plane in maps)), np.float32)


def measured(result: Result) -> dict[str, Writer]:
    writers = {"skeleton.tif": _tiff(result.skeleton, result)}
    if result.settings.tissue != "box" and result.scanned is not None:
        writers["scanned.tif"] = _tiff(result.scanned, result)
    if not result.voxel_size:
        return writers
    import pandas as pd

    rows = [(result.tissue_description, result.summary), *result.region_summaries.items()]
    summary = pd.DataFrame([{"scan": result.name, **metrics, "region": region} for region, metrics in rows])
    quality = result.quality
    summary = summary.assign(
        quality_score=quality.score,
        quality_verdict=quality.verdict,
        quality_reasons=" ".join(quality.reasons),
    )
    return writers | {
        "summary.csv": lambda path: io.write_csv(path, summary),
        "segments.csv": lambda path: io.write_csv(path, result.measurements.segments),
    }


def extras(result: Result) -> dict[str, Writer]:
    from napari_vangan.pipeline import exports, figure, words

    measurements, write_figure = result.measurements, figure.figure_writer(result)
    writers: dict[str, Writer] = {
        "depth_profile.csv": lambda path: io.write_csv(path, measurements.depth_profile),
        "diameter_profile.csv": lambda path: io.write_csv(path, measurements.diameter_profile),
        "graph.graphml": lambda path: exports.write_graphml(path, measurements),
        "figure.png": write_figure,
        "figure.pdf": write_figure,
        "methods.txt": lambda path: io.write_text(path, words.methods(result)),
    }
    if result.segmentation:
        writers["ranges.csv"] = lambda path: exports.write_ranges(path, result.summary, result.ranges)
    if result.mask.ndim == 3:
        size = measurements.voxel_size
        writers["mesh.ply"] = lambda path: exports.write_mesh(path, result.measured_mask(), size)
    return writers
