"""What a folder already holds for a scan: corrections to carry over, and work that need not be repeated."""

import glob
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_vangan import __version__, io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import locations, record
from napari_vangan.pipeline.loading import Saved
from napari_vangan.pipeline.provenance import Provenance
from napari_vangan.pipeline.result import Result
from napari_vangan.pipeline.store import safe_stem
from napari_vangan.pipeline.writing import region_hash
from napari_vangan.settings import Settings


def model_hash(settings: Settings, ndim: int) -> str:
    from napari_vangan.models import catalog

    return catalog.model_hash(catalog.resolve(settings.model, ndim))


def _sets_of(provenance: Provenance, name: str, folder: Path) -> list[Saved]:
    """The sets that were made from these very voxels, the one touched last first."""
    scan, found = provenance.scan, []
    patterns = (f"*{glob.escape(safe_stem(stem, 160))}*{record.PART}" for stem in (name, scan.name))
    for path in {path for pattern in patterns for path in folder.glob(pattern)}:
        fields = record.read_record(path)
        if (
            fields
            and tuple(fields.get("shape", ())) == scan.shape
            and provenance.matches(fields["input"])
            and (fields.get("scan") == name or fields["input"].get("place") == provenance.describe()["place"])
            and fields["input"].get("sha256") == provenance.sha256
            and (fields.get("extra", {}).get("depth_axis") or 0) == (scan.depth_axis or 0)
        ):
            found.append(Saved(path, fields))
    return sorted(found, key=_last_touched, reverse=True)


def _last_touched(saved: Saved) -> float:
    paths = (saved.path, saved.file("mask.tif"), saved.file("mask.nii.gz"), saved.file("corrections.tif"))
    return max(path.stat().st_mtime for path in paths if path and path.exists())


def _is_segmented_alike(saved: Saved, settings: Settings, weights: str | None, voxel_size: Any) -> bool:
    """A model counts by its weights, not its name."""
    fields = saved.fields
    if record.is_from_first_release(fields) or fields.get("model_hash") != weights:
        return False
    before = replace(record.settings_of(fields), model=settings.model)
    return (
        fields["version"] == __version__
        and fields["voxel_size_um"] == record.plain(voxel_size)
        and (before.of("segment") == settings.of("segment") if weights else before.depth == settings.depth)
    )


def saved_for(result: Result, folder: Path) -> Saved | None:
    """The scan's set in `folder` for the same region, or else its latest."""
    region, values = region_hash(result.roi), record.plain(result.settings.values)
    sets = _sets_of(result.provenance, result.name, folder)
    sets = [saved for saved in sets if record.variant_of(saved.fields)[1] == values]
    return min(sets, key=lambda saved: record.variant_of(saved.fields)[0] != region, default=None)


def with_probabilities(result: Result, saved: Saved) -> Result:
    """`result` with the saved segmentation, if it is sound and segmenting would only repeat it."""
    if _is_segmented_alike(saved, result.settings, result.model_hash, result.voxel_size):
        with suppress(InputError):
            return replace(result, segmentation=saved.segmentation())
    return result


def with_corrections(result: Result, saved: Saved) -> Result:
    """`result` with the user's work in `saved`. Its own corrections win over those."""
    merged = saved.with_corrections(result).corrected(result.edits)
    return replace(merged, notes=(*result.notes, *saved.notes))


def current_record(
    scan: io.Scan,
    settings: Settings,
    folder: str | os.PathLike[str],
    *,
    roi: Any = None,
    name: str | None = None,
) -> Path | None:
    """The record of the scan's results in `folder`, if they are whole and a rerun would only repeat them."""
    provenance = Provenance(scan)
    for saved in _sets_of(provenance, name or scan.name, Path(folder)):
        fields = saved.fields
        weights = model_hash(settings, len(scan.shape)) if "model_hash" in fields else None
        if "summary" not in fields or not _is_segmented_alike(saved, settings, weights, scan.voxel_size):
            continue
        before = record.settings_of(fields)
        if weights is None:  # a mask has no threshold
            before = replace(before, threshold=settings.threshold)
        region = None if roi is None else io.as_region(roi, scan.shape, depth_axis=scan.depth_axis)
        if (
            before.of("mask", "measure") == settings.of("mask", "measure")
            and record.variant_of(fields) == (region_hash(region), record.plain(settings.values))
            and all(map(saved.file, fields["parts"]))
            and not saved.is_corrected_since()
        ):
            if fields["input"] != provenance.describe():  # it has moved, and must be known there if edited
                io.write_text(saved.path, record.to_text({**fields, "input": provenance.describe()}))
                locations.remember(provenance)
            return saved.path
    return None
