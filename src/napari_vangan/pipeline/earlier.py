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
    paths = {path for pattern in patterns for path in folder.glob(pattern)}
    # The widget names its files after the layer, which may have any name.
    paths |= set(filter(None, map(record.record_of, folder.glob("*_corrections.tif"))))
    for path in paths:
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
    """The scan's set in `folder` whose corrections a rerun takes over."""
    sets = _sets_of(result.provenance, result.name, folder)
    return _leading(sets, (region_hash(result.roi), record.plain(result.settings.values)))


def _leading(sets: list[Saved], variant: tuple[Any, Any]) -> Saved | None:
    """The first set for the same region that holds corrections, failing that without, and then any other."""

    def rank(saved: Saved) -> tuple[bool, bool]:
        has_work = any("corrections" in part for part in saved.fields["parts"]) or saved.is_corrected_since()
        return record.variant_of(saved.fields) != variant, not has_work

    return min(
        (saved for saved in sets if record.variant_of(saved.fields)[1] == variant[1]), key=rank, default=None
    )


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
    provenance, name = Provenance(scan), name or scan.name
    if not (sets := _sets_of(provenance, name, Path(folder))):
        return None
    region = None if roi is None else io.as_region(roi, scan.shape, depth_axis=scan.depth_axis)
    variant = region_hash(region), record.plain(settings.values)
    saved = _leading(sets, variant)
    if not saved or "summary" not in saved.fields or saved.fields["scan"] != name:
        return None
    fields, before = saved.fields, record.settings_of(saved.fields)
    weights = model_hash(settings, len(scan.shape)) if "model_hash" in fields else None
    if weights is None:  # a mask has no threshold
        before = replace(before, threshold=settings.threshold)
    if not (
        _is_segmented_alike(saved, settings, weights, scan.voxel_size)
        and before.of("mask", "measure") == settings.of("mask", "measure")
        and record.variant_of(fields) == variant
        and all(map(saved.file, fields["parts"]))
        and not saved.is_corrected_since()
    ):
        return None
    if fields["input"] != provenance.describe():  # it has moved, and must be known there if it is edited
        io.write_text(saved.path, record.to_text({**fields, "input": provenance.describe()}))
        locations.remember(provenance)
    return saved.path
