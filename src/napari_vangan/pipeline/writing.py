"""A `Result` as files."""

import hashlib
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import __version__, io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import loading, locations, parts, record
from napari_vangan.pipeline.parts import Writer
from napari_vangan.pipeline.provenance import files_hash
from napari_vangan.pipeline.result import Result
from napari_vangan.pipeline.store import ResultFiles, Slot
from napari_vangan.progress import Progress, Work, subprogress


def saving(
    result: Result,
    folder: str | os.PathLike[str],
    *,
    extras: bool = False,
    measure: bool = True,
    inputs: Collection[Path] = (),
    extra: Mapping[str, Any] | None = None,
    parts: Mapping[str, Writer] | None = None,
    any_region: bool = False,
) -> Work[Path]:
    """`Result.save`, step by step.

    Parameters
    ----------
    measure : bool
        False leaves out the skeleton and the tables.
    inputs : collection of Path
        Files that must not be replaced, such as the rest of a batch.
    extra : dict, optional
        Added to the record's ``extra``.
    parts : dict, optional
        More files for the set: by its ending, a function that writes each to a path.
    any_region : bool
        Replace the scan's earlier results even if they are for another region.
    """
    yield Progress("Writing files", 0)
    with ResultFiles(Path(folder), inputs) as files:
        for part, write in (parts or {}).items():
            files.add(part, write)
        work = committing(result, files, extras=extras, measure=measure, extra=extra, any_region=any_region)
        return (yield from work)


def committing(
    result: Result,
    files: ResultFiles,
    *,
    images: bool = True,
    extras: bool = False,
    measure: bool = True,
    extra: Mapping[str, Any] | None = None,
    any_region: bool = False,
) -> Work[Path]:
    """Add a result's parts to `files`, and commit them. The images are written while it is measured.

    If measuring fails, the images are saved before the error is raised, unless there are earlier tables.
    """
    hashed = files.in_background(result.provenance.describe)
    for part, write in (parts.images(result) if images else {}).items():
        files.add(part, write)
    for part, write in parts.for_reopening(result).items():
        files.add(part, write)
    fields, failure = _fields(result, extra or {}), None
    if measure:
        try:
            fields |= yield from subprogress(_measuring(result, files), 0, 0.6)
        except InputError as error:
            failure = error
    hashed.result()
    slot = _slot(result, fields, any_region)
    if "summary" in fields:  # extras that are in the folder are brought up to date, asked for or not
        there = files.locate(slot)[1]
        if extras or "ranges.csv" in there:
            yield from subprogress(result.ranging(), 0.6, 0.8)
        for part, write in parts.extras(result).items():
            if extras or part in there:
                files.add(part, write)
    if failure and (
        not files.parts or "summary.csv" in files.locate(replace(slot, may_replace=lambda _: True))[1]
    ):
        raise failure
    path = yield from subprogress(files.commit(slot, fields, _loses_work(result)), 0.8, 1)
    locations.remember(result.provenance)
    if failure:
        raise failure
    return path


def _measuring(result: Result, files: ResultFiles) -> Work[dict[str, Any]]:
    """Add the skeleton and any tables, and return what the record says of them."""
    fields: dict[str, Any] = {"region": result.tissue_description}
    fields["quality"] = (yield from subprogress(result.assessing(), 0, 0.1)).to_dict()
    if result.voxel_size:
        yield from subprogress(result.measuring(), 0.1, 1)
        fields |= {"summary": result.summary, "region_summaries": result.region_summaries}
    for part, write in parts.measured(result).items():
        files.add(part, write)
    return fields


def save_corrections(result: Result, record_path: Path) -> None:
    """Put a result's corrections and mask into a saved set at once, leaving its tables for a later run."""
    saved = loading.Saved.at(record_path)
    as_saved = result.replace(**record.settings_of(saved.fields).of("mask"))
    writers = parts.corrections(result)
    writers |= {part: write for part, write in parts.masks(as_saved).items() if part in saved.fields["parts"]}
    dropped = [
        part for part in saved.fields["parts"] if part.endswith("corrections.tif") and part not in writers
    ]
    for part, write in writers.items():
        write(record.part_path(saved.path, part))
    digests = {part: files_hash([record.part_path(saved.path, part)]) for part in writers}
    fields = {
        **saved.fields,
        "corrected_since": True,
        "parts": [part for part in dict.fromkeys([*saved.fields["parts"], *writers]) if part not in dropped],
        "sha256": saved.fields.get("sha256", {}) | digests,
    }
    io.write_text(saved.path, record.to_text(fields))
    for part in dropped:
        record.part_path(saved.path, part).unlink(missing_ok=True)


def region_hash(region: io.Region | None) -> str | None:
    if region is None:
        return None
    digest = hashlib.sha256()
    for mask in region.masks.values():
        digest.update(np.packbits(mask).data)
    return digest.hexdigest()


def _fields(result: Result, extra: Mapping[str, Any]) -> dict[str, Any]:
    settings = result.settings
    fields: dict[str, Any] = {
        "version": __version__,
        "scan": result.name,
        "shape": result.scan.shape,
        "voxel_size_um": result.voxel_size,
        "region": "scanned box",
    }
    if result.segmentation:
        found = asdict(result.acquisition) if result.acquisition else {}
        fields |= settings.of("segment", "mask") | found
        fields["model"] = result.model_name
        fields["model_hash"] = result.model_hash
        fields["automatic"] = [
            name for name in (*found, "model") if getattr(settings, name) in (None, "auto")
        ]
    else:
        fields |= {"depth": settings.depth, "min_size": settings.min_size}
    return (
        fields
        | settings.of("measure")
        | {
            "corrections": dict(zip(("added", "removed"), result.correction_counts, strict=True)),
            "roi": result.roi and {"source": result.roi.source, "names": list(result.roi.masks)},
            "notes": result.notes,
            "extra": {
                "depth_axis": result.scan.depth_axis,
                "region_hash": region_hash(result.roi),
                "values": settings.values,
                **extra,
            },
        }
    )


def _slot(result: Result, fields: dict[str, Any], any_region: bool) -> Slot:
    """Earlier tables are never replaced by those of another region or other values, nor by none at all."""
    variant, has_tables = record.variant_of(record.plain(fields)), "summary" in fields

    def may_replace(earlier: record.Record) -> bool:
        is_alike = any_region or record.variant_of(earlier) == variant
        return is_alike and (has_tables or "summary.csv" not in earlier["parts"])

    hints = []
    if result.roi and not any_region:
        named = (
            io.scan_name(result.roi.source).removeprefix(result.name).strip("_- ")
            if result.roi.source
            else ""
        )
        hints.append(f"in_{named[:40] or 'region'}")
    if result.settings.values:
        hints.append("values" + "_".join(f"{value:g}" for value in result.settings.values[:6]))
    if not has_tables:
        hints.append("unmeasured")
    return Slot(result.name, result.provenance, may_replace, hints)


def _loses_work(result: Result) -> Callable[[Path], bool]:
    """Whether a file that is about to be replaced holds corrections that `result` does not."""

    def is_lost(path: Path) -> bool:
        earlier: np.ndarray | None
        try:
            if path.name.endswith("_skin_corrections.tif"):
                return not np.array_equal(io.read(path).data, parts.skin_corrections(result), equal_nan=True)
            if path.name.endswith("_corrections.tif"):
                earlier = np.asarray(io.read(path).data)
            elif path.name.endswith("_mask.tif"):
                earlier = loading.painted_in_first_release(path)
            else:
                return False
        except InputError:
            return True
        if earlier is None:
            return False
        return earlier.shape != result.scan.shape or bool(
            ((earlier != 0) & (earlier != result.corrections)).any()
        )

    return is_lost
