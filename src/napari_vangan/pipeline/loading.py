"""From saved files back to a `Result`."""

import math
import os
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import __version__, io
from napari_vangan.errors import InputError
from napari_vangan.io import size_text
from napari_vangan.pipeline import large, locations, masks, record
from napari_vangan.pipeline.provenance import Provenance, files_hash
from napari_vangan.pipeline.result import Result
from napari_vangan.pipeline.scans import in_memory, open_scan
from napari_vangan.settings import Acquisition, PictureAcquisition, Settings

MASKS = ("mask.tif", "mask.nii.gz")  # those that people edit in other programs


def load(record: str | os.PathLike[str], scan: Any = None, *, roi: Any = None) -> Result:
    """Open a saved result, with its scan, settings, region and corrections. Nothing is segmented again.

    Changes made to its mask in another program, such as Fiji, become corrections.

    Parameters
    ----------
    record : path
        ``STEM_settings.json``, or any other file of its set.
    scan : path, Scan or array, optional
        The scan, if it has moved. By default it is looked for where it was, and then near the record.
    roi : path, array or dict, optional
        A region in place of the saved one.

    Returns
    -------
    Result
        If the scan was not found, `scan_found` is False, and all else is there.
    """
    saved = Saved.at(Path(record))
    try:
        return saved.result(scan, roi)
    except (KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{saved.path.name} or a file beside it is damaged ({error}): analyse it again."
        ) from error


class Saved:
    """One set of files."""

    def __init__(self, path: Path, fields: record.Record) -> None:
        self.path, self.fields = path, fields
        self.notes: list[str] = []

    @classmethod
    def at(cls, path: Path) -> "Saved":
        found = record.record_of(path) or path
        if fields := record.read_record(found):
            return cls(found, fields)
        if not path.exists():
            raise InputError(f"{path} does not exist: check the name and the folder.")
        raise InputError(
            f"{path.name} is not a saved result, or is from a newer napari-vangan: "
            f"choose a file that ends in _{record.PART}, or upgrade."
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.fields["shape"])

    def file(self, part: str) -> Path | None:
        """The part's path, if it belongs to the set and is still there."""
        path = record.part_path(self.path, part)
        return path if part in self.fields["parts"] and path.exists() else None

    def image(self, *parts: str) -> Any:
        """The first of these parts that there is, or None."""
        path = next(filter(None, map(self.file, parts)), None)
        if path is None:
            return None
        is_turned = path.name.endswith(".nii.gz")  # a NIfTI mask has its scan's axes as stored
        data = io.read(path, depth_axis=self.fields["extra"].get("depth_axis") if is_turned else None).data
        if [size for size in data.shape if size > 1] != [size for size in self.shape if size > 1]:
            raise InputError(
                f"{path.name} is {size_text(data.shape)} but its scan is {size_text(self.shape)}: "
                "put back a copy of the right size."
            )
        return (
            data if math.prod(self.shape) > large.IN_MEMORY_VOXELS else np.asarray(data).reshape(self.shape)
        )

    def maps(self, part: str) -> list[np.ndarray | None]:
        """The skin's surface and the base of its epidermis."""
        path = self.file(part)
        return (
            [None if np.isnan(plane).all() else plane for plane in io.read(path).data]
            if path
            else [None, None]
        )

    def segmentation(self) -> Any:
        probability = self.image("probability.tif", "probability.ome.zarr")
        if probability is None:
            return None
        from napari_vangan.inference import Segmentation

        found = {
            name: self.fields[name]
            for name in record.ACQUISITION
            if self.fields.get(name) not in (None, "auto")
        }
        acquisition: Acquisition | PictureAcquisition | None = None
        if len(self.shape) == 3 and ("scale" in found or record.is_from_first_release(self.fields)):
            acquisition = Acquisition(**found)
        elif len(self.shape) == 2 and {"vessels", "scale"} <= found.keys():
            acquisition = PictureAcquisition(found["vessels"], found["scale"])
        return Segmentation(probability, acquisition, *self.maps("skin.tif"))

    def result(self, scan: Any = None, roi: Any = None) -> Result:
        fields, settings = self.fields, record.settings_of(self.fields)
        segmentation, opened = self.segmentation(), self._scan(scan, settings)
        is_found = opened is not None
        if segmentation is None:
            opened = self._mask(opened, settings)
        elif opened is None:
            opened = io.Scan(segmentation.probability, "ZYX"[-len(self.shape) :])
            self.notes.append(f"The scan {fields['scan']} was not found, so its probabilities stand in.")
        size = fields["voxel_size_um"]
        opened = replace(
            opened, voxel_size=size and tuple(size), depth_axis=fields["extra"].get("depth_axis")
        )
        result = Result(
            opened, settings, segmentation, fields.get("model_hash"), fields["scan"],
            scan_found=is_found, provenance=Provenance(opened, dict(fields["input"])),
        )  # fmt: skip
        result = self.with_corrections(result.replace(roi=self._region() if roi is None else roi), result)
        lost_region = fields["region"] if record.variant_of(fields)[0] and result.roi is None else ""
        if lost_region:
            self.notes.append(f"Its {lost_region} was not saved with it: give it again to measure anew.")
        result = replace(result, notes=tuple(self.notes), lost_region=lost_region)
        if not is_found:
            scanned = self.image("scanned.tif")
            result._cache["scanned"] = None if scanned is None else scanned != 0
        if roi is None and not self.is_corrected_since():
            result._cache.update(self._numbers(lost_region))
        return result

    def _numbers(self, lost_region: str) -> dict[str, Any]:
        """Steps that need not, or cannot, be worked out again. Another release's are measured anew."""
        if lost_region and (table := self.file("summary.csv")):
            import pandas as pd

            return {"summary": pd.read_csv(table).drop(columns=["scan", "region"]).to_dict("records")[0]}
        if "summary" not in self.fields or self.fields["version"] != __version__:
            return {}
        summary = self.fields["summary"]
        return {"summary": {key: math.nan if value is None else value for key, value in summary.items()}}

    def is_corrected_since(self) -> bool:
        """Whether the mask or the corrections were changed or deleted after the tables were made."""
        corrections = [part for part in self.fields["parts"] if part.endswith("corrections.tif")]
        return (
            self.fields.get("corrected_since")
            or not all(map(self.file, corrections))
            or any(record.is_edited(self.path, self.fields, part) for part in (*MASKS, *corrections))
        )

    def with_corrections(self, result: Result, as_saved: Result | None = None) -> Result:
        """`result` with all of the user's work in this set.

        That includes where the saved mask differs from the one that the set's own settings give, which
        `as_saved` spares working out.
        """
        result = result.replace(corrections=self.image("corrections.tif"))
        if self.fields.get("depth", "auto") in ("auto", result.depth_direction):
            surface, base = self.maps("skin_corrections.tif")
            result = result.replace(surface=surface, epidermis_base=base)
        elif self.file("skin_corrections.tif"):
            self.notes.append("The corrected skin was not used, since depth now runs another way.")
        is_old = record.is_from_first_release(self.fields)
        edited = [
            part
            for part in MASKS
            if self.file(part) and (is_old or record.is_edited(self.path, self.fields, part))
        ]
        if not edited:
            return result
        try:
            written = masks.apply_corrections(
                (as_saved or self._uncorrected(result)).uncorrected, result.edits
            )
            for part in edited:
                result = result.corrected(
                    masks.corrections_between(written, np.asarray(self.image(part)) != 0)
                )
        except InputError as error:
            self.notes.append(f"The edited mask was not used. {error}")
        return result

    def _uncorrected(self, result: Result) -> Result:
        segmentation = self.segmentation()
        if segmentation is None and result.model_hash:
            raise InputError(
                "The probabilities beside it are gone, so its edits cannot be told from the rest."
            )
        return Result(result.scan, record.settings_of(self.fields), segmentation)

    def _scan(self, given: Any, settings: Settings) -> io.Scan | None:
        if given is not None:
            scan = open_scan(given, settings)
            if scan.shape != self.shape:
                raise InputError(
                    f"{scan.name} is {size_text(scan.shape)} but these results are {size_text(self.shape)}: "
                    "choose the scan that they were made from."
                )
            return self._loaded(scan)
        if copy := self.file("input.tif"):
            return replace(io.read(copy), path=None, sources=())
        for path in locations.candidates(self.path, self.fields):
            with suppress(InputError):
                scan = open_scan(path, settings)
                if (
                    scan.shape == self.shape
                    and files_hash(sorted(scan.sources)) == self.fields["input"]["sha256"]
                ):
                    return self._loaded(scan)
        return None

    def _loaded(self, scan: io.Scan) -> io.Scan:
        return scan if math.prod(self.shape) > large.IN_MEMORY_VOXELS else in_memory(scan)

    def _mask(self, scan: io.Scan | None, settings: Settings) -> io.Scan:
        """The mask behind a set with no probabilities: its input, or else the saved one."""
        if scan is not None and "model_hash" not in self.fields:
            with suppress(InputError):
                return io.mask_of(scan, settings.values)
        if (saved := self.image("mask.tif", "mask.ome.zarr")) is None:
            raise InputError(
                f"The mask {self.fields['scan']} was not found: put it beside its results.",
                setting="scan",
            )
        return io.Scan(np.asarray(saved) != 0, "ZYX"[-len(self.shape) :])

    def _region(self) -> Any:
        if path := self.file("region.npz"):
            about, count = self.fields["roi"], math.prod(self.shape)
            with np.load(path) as packed:
                parts = [
                    np.unpackbits(bits, count=count).reshape(self.shape).view(bool)
                    for bits in packed.values()
                ]
            return io.Region(dict(zip(about["names"], parts, strict=True)), about["source"])
        # The first release kept only the name and digest of a region's file.
        name = self.fields.get("region", "").removeprefix("region from ")
        if digest := self.fields.get("extra", {}).get("region_hash"):
            nearby = locations.candidates(self.path, {"input": {"files": [name]}})
            return next((path for path in nearby if files_hash([path]) == digest), None)
        return None


def painted_in_first_release(mask_path: Path) -> np.ndarray | None:
    """The corrections that are held only in a mask which release 0.1 exported, or None."""
    path = record.record_of(mask_path)
    saved = Saved.at(path) if path else None
    if not saved or not record.is_from_first_release(saved.fields) or "shape" not in saved.fields:
        return None
    mask, probability = saved.image("mask.tif") != 0, saved.image("probability.tif")
    if probability is None:
        return mask.astype(np.uint8)
    return masks.corrections_between(masks.make_mask(probability, record.settings_of(saved.fields)), mask)
