"""`Result`: a segmented scan, and everything that follows from it."""

import os
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from napari_vangan import io, proofreading
from napari_vangan.errors import InputError
from napari_vangan.pipeline import masks, tissue
from napari_vangan.pipeline.provenance import Provenance
from napari_vangan.pipeline.scans import every_channel
from napari_vangan.progress import Progress, Work, finish
from napari_vangan.settings import (
    SETTINGS,
    Acquisition,
    PictureAcquisition,
    Settings,
    VoxelSize,
    checked_voxel_size,
)

if TYPE_CHECKING:
    from napari_vangan.inference import Segmentation
    from napari_vangan.morphometry import Depths, Measurements, Skin

T = TypeVar("T")

# What each cached step depends on: the steps of the settings, and `replace`'s other arguments.
# One that is not listed depends on everything.
_INPUTS = {
    "scanned": set(),
    "image": set(),
    "signal": set(),
    "uncorrected": {"mask"},
    "quality": {"mask", "voxel_size"},
    "mask": {"mask", "corrections"},
    "skin": {"surface", "epidermis_base", "voxel_size"},
    "extent": {"measure", "corrections", "roi"},
    "tissue": {"measure", "corrections", "roi", "surface", "voxel_size"},
}


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A scan with its vessels, its tissue and their measurements.

    A result never changes: its methods return a new one, without segmenting again. The mask, the tissue, the
    measurements and the quality are each worked out when first asked for, and then kept.

    Attributes
    ----------
    scan : Scan
        As it was read, with the voxel size in use.
    settings : Settings
        The choices that were given.
    name : str
        The stem of its files.
    roi : Region or None
        The user's region.
    notes : tuple of str
        Anything that the user should be told.
    scan_found : bool
        False if the result was loaded and its scan was not found. `scan` then shows the probabilities.
    """

    scan: io.Scan
    settings: Settings
    segmentation: "Segmentation | None"  # None if the scan is a mask
    model_hash: str | None = None
    name: str = ""
    roi: io.Region | None = None
    edits: np.ndarray | None = None  # the corrections, if there are any
    surface: np.ndarray | None = None  # the user's, in place of the segmentation's
    epidermis_base: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    scan_found: bool = True
    lost_region: str = ""  # one that it was measured in, but that was not saved
    provenance: Provenance = None  # type: ignore[assignment]
    _cache: dict[str, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or self.scan.name)
        object.__setattr__(self, "provenance", self.provenance or Provenance(self.scan))

    def __repr__(self) -> str:
        return f"Result({self.name!r}, shape={self.scan.shape}, voxel_size={self.voxel_size})"

    def _cached(self, step: str, compute: Callable[[], T]) -> T:
        if step not in self._cache:
            self._cache[step] = compute()
        return self._cache[step]

    @property
    def voxel_size(self) -> VoxelSize | None:
        """µm along each axis, or None."""
        return self.scan.voxel_size

    @property
    def probability(self) -> Any:
        """Each voxel's probability of being vessel, as float32. None if the scan is a mask."""
        return self.segmentation and self.segmentation.probability

    @property
    def acquisition(self) -> Acquisition | PictureAcquisition | None:
        """`vessels` and `scale`, and a stack's `modality` and `depth`, as given or found. None for a mask."""
        return self.segmentation.acquisition if self.segmentation else None

    @property
    def model_name(self) -> str:
        from napari_vangan.models import catalog

        return (
            Path(self.settings.model).name
            if self.settings.model
            else catalog.resolve(None, len(self.scan.shape)).stem
        )

    @property
    def corrections(self) -> np.ndarray:
        """A copy of the corrections, as uint8: 0 is untouched, 1 is vessel and 2 is not vessel."""
        return np.zeros(self.scan.shape, np.uint8) if self.edits is None else self.edits.copy()

    @property
    def correction_counts(self) -> tuple[int, int]:
        # The voxels marked as vessel, and as not vessel.
        if self.edits is None:
            return 0, 0
        marked = self.edits[self.edits != 0]
        return int(np.sum(marked == masks.VESSEL)), int(np.sum(marked == masks.NOT_VESSEL))

    @property
    def uncorrected(self) -> np.ndarray:
        """The mask before corrections."""
        if self.segmentation is None:
            given = self.scan.data
            return self._cached(
                "uncorrected", lambda: masks.drop_small(io.as_mask(given), self.settings.min_size)
            )
        return self._cached("uncorrected", lambda: masks.make_mask(self.probability, self.settings))

    @property
    def mask(self) -> np.ndarray:
        """The vessels as a boolean array, corrections included."""
        return self._cached("mask", lambda: masks.apply_corrections(self.uncorrected, self.edits))

    @property
    def scanned(self) -> np.ndarray | None:
        # The image less any margin or camera's surround; None for all of it. A mask shows neither.
        return self._cached(
            "scanned", lambda: tissue.scanned(self.scan, self.probability) if self.segmentation else None
        )

    @property
    def depth_direction(self) -> str:
        if isinstance(self.acquisition, Acquisition):
            return self.acquisition.depth
        return "+z" if self.settings.depth == "auto" else self.settings.depth

    @property
    def skin(self) -> "Skin | None":
        """None, or the skin, with `surface_um`, a map of its depth, and `epidermis`, a mask."""
        from napari_vangan.morphometry import Skin

        surface, base = (
            getattr(self.segmentation, name, None) if getattr(self, name) is None else getattr(self, name)
            for name in ("surface", "epidermis_base")
        )
        if surface is None:
            return None
        maps = surface, surface if base is None else base
        return self._cached(
            "skin", lambda: Skin(*maps, self.scan.shape, self.voxel_size, self.depth_direction)
        )

    @property
    def depths(self) -> "Depths":
        # Where depth counts from, and which depths are measured. With no voxel size, all of them are.
        from napari_vangan.morphometry import Depths

        size, shape = self.voxel_size, self.scan.shape
        skin = None if self.settings.tissue == "box" else self.skin
        depth_range = self.settings.depth_range if size else None
        return Depths(shape, size or (1,) * len(shape), skin, depth_range, self.depth_direction)

    @property
    def _image(self) -> Any:
        return self._cached("image", self.scan.image) if self.segmentation else None

    @property
    def _extent(self) -> tissue.Extent:
        return self._cached("extent", lambda: tissue.extent_of(self))

    @property
    def tissue(self) -> np.ndarray:
        """The voxels that are measured, and that densities refer to, as a boolean array."""
        return self._cached("tissue", lambda: self.depths.tissue(self._extent.mask))

    def measured_mask(self) -> np.ndarray:
        # `mask & tissue`, in the memory of one mask.
        inside = self.depths.tissue(self._extent.mask)
        return np.logical_and(inside, self.mask, out=inside)

    @property
    def tissue_description(self) -> str:
        """`tissue` in words, as the tables give it."""
        return tissue.described(self._extent, self.depths)

    @property
    def is_measured(self) -> bool:
        return "measurements" in self._cache

    def measuring(self) -> "Work[Measurements]":
        # `measurements`, step by step.
        if not self.is_measured:
            if self.voxel_size is None:
                raise InputError(f"{self.name} has no voxel size: give it in µm.", setting="voxel_size")
            yield Progress("Measuring", 0)
            from napari_vangan import morphometry

            depths, has_signal = self.depths, self.segmentation and self.scan_found
            self._cache["measurements"] = yield from morphometry.measuring(
                self.mask,
                self.voxel_size,
                roi=self._extent.mask,
                skin=depths.skin,
                depth_range=depths.depth_range,
                depth=depths.direction,
                signal=self._cached("signal", lambda: every_channel(self.scan)) if has_signal else None,
                large_vessel_um=self.settings.small_vessel,
            )
        return self._cache["measurements"]

    @property
    def measurements(self) -> "Measurements":
        """The tables and centrelines. They need a voxel size."""
        return finish(self.measuring())

    @property
    def summary(self) -> dict[str, Any]:
        """The scan's metrics by name."""
        return self._cached("summary", lambda: self.measurements.summary)

    @property
    def region_summaries(self) -> dict[str, dict[str, Any]]:
        """A summary for each part of a region that has several, by name."""
        parts = self.roi.masks if self.roi and len(self.roi.masks) > 1 else {}
        return self._cached(
            "region_summaries", lambda: {name: self.replace(roi=part).summary for name, part in parts.items()}
        )

    @property
    def skeleton(self) -> np.ndarray:
        """The centrelines as a boolean array. This needs no voxel size."""
        if self.voxel_size:
            return self.measurements.skeleton
        from napari_vangan.morphometry import skeletonize

        return self._cached("skeleton", lambda: skeletonize(self.measured_mask()))

    def assessing(self) -> "Work[proofreading.Quality]":
        # `quality`, step by step.
        if "quality" not in self._cache:
            image = self._image if self.scan_found else None
            self._cache["quality"] = yield from proofreading.assessing(
                self.uncorrected, self.voxel_size, image=image, segmentation=self.segmentation
            )
        return self._cache["quality"]

    @property
    def quality(self) -> "proofreading.Quality":
        """How far to trust the mask before corrections: a `score` from 0 to 1, a `verdict` and `reasons`."""
        return finish(self.assessing())

    def ranging(self) -> Work[dict[str, tuple[float, float]]]:
        # `ranges`, step by step.
        def summarising(threshold: float) -> Work[dict[str, Any]]:
            return (yield from self.replace(threshold=threshold).measuring()).summary

        if self.segmentation and "ranges" not in self._cache:
            self._cache["ranges"] = yield from proofreading.ranging(
                self.settings.threshold, summarising, self.summary
            )
        return self._cache.get("ranges", {})

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Each headline metric's least and greatest value from a stricter to a looser threshold."""
        return finish(self.ranging())

    def replace(self, **changes: Any) -> "Result":
        """The result with other choices, such as another threshold. Steps that they don't touch are kept.

        Parameters
        ----------
        **changes
            Any setting for masking or measuring; ``voxel_size``, ``roi`` or ``name``; ``corrections``, in
            place of the present ones; or ``surface`` and ``epidermis_base``, as maps of depth in voxels
            below the shallowest plane. None removes a region, corrections or a map.
        """
        chosen = {name: changes.pop(name) for name in list(changes) if name in SETTINGS}
        settings = replace(self.settings, **chosen)
        changed: set[str] = {
            SETTINGS[name].step for name in chosen if getattr(settings, name) != getattr(self.settings, name)
        }
        if changed & {"read", "segment"}:
            raise InputError(
                "That setting decides how the scan is read or segmented: analyse the scan again."
            )
        fields: dict[str, Any] = {"settings": settings, "name": changes.pop("name", self.name)}
        for name, value in changes.items():
            attribute, value = self._checked(name, value)
            if value is not getattr(self, attribute):
                fields[attribute] = value
                changed.add(name)
        if "roi" in changes and self.lost_region:
            fields["lost_region"] = ""
            changed.add("roi")
        return self._with(fields, changed)

    def _with(self, fields: dict[str, Any], changed: set[str]) -> "Result":
        result = replace(self, **fields)
        for step, value in list(self._cache.items()):
            if not changed & _INPUTS.get(step, changed):
                result._cache[step] = value
        return result

    def _checked(self, name: str, value: Any) -> tuple[str, Any]:
        """The field that holds an argument of `replace`, and its value there.

        Arrays are copied, since the caller may change them before they are measured.
        """
        shape, attribute = self.scan.shape, "edits" if name == "corrections" else name
        if name == "voxel_size":
            size = None if value is None else checked_voxel_size(value, len(shape))
            return "scan", self.scan if size == self.voxel_size else replace(self.scan, voxel_size=size)
        if name not in ("roi", "corrections", "surface", "epidermis_base"):
            raise TypeError(f"replace() got an unexpected keyword argument {name!r}")
        if value is None or value is getattr(self, attribute):
            return attribute, value
        if name == "roi":
            own = deepcopy(value) if isinstance(value, np.ndarray | dict) else value
            return name, io.as_region(own, shape, depth_axis=self.scan.depth_axis)
        if name == "corrections":
            return attribute, masks.checked_corrections(value, shape)
        return name, np.array(value, np.float32)

    def corrected(self, corrections: Any) -> "Result":
        """The result with more corrections, which win over earlier ones wherever they are not 0.

        Parameters
        ----------
        corrections : array
            On the scan's grid: 0 is untouched, 1 is vessel and 2 is not vessel.
        """
        new = masks.checked_corrections(corrections, self.scan.shape)
        if new is None:
            return self
        return self.replace(corrections=new if self.edits is None else np.where(new, new, self.edits))

    def join(self, a: Sequence[float], b: Sequence[float]) -> "Result":
        """The result with a gap closed, by a tube along the likeliest path through the scan.

        Parameters
        ----------
        a, b : sequence of float
            Voxel coordinates near two ends, or near an end and a vessel.
        """
        return self._edited(
            proofreading.join(
                self.mask, a, b, self.voxel_size, image=self._image, probability=self.probability
            )
        )

    def cut(self, point: Sequence[float]) -> "Result":
        """The result with a vessel cut through.

        Parameters
        ----------
        point : sequence of float
            Voxel coordinates on or near the vessel.
        """
        return self._edited(proofreading.cut(self.mask, point, self.voxel_size))

    def delete(self, point: Sequence[float], *, network: bool = False) -> "Result":
        """The result without a segment.

        Parameters
        ----------
        point : sequence of float
            Voxel coordinates on or near the segment.
        network : bool
            Delete all that is connected to it.
        """
        return self._edited(proofreading.delete(self.mask, point, self.voxel_size, network=network))

    def _edited(self, edit: "proofreading.Edit") -> "Result":
        corrections = self.corrections
        corrections[edit.index] = edit.values
        result = self._with({"edits": corrections}, {"corrections"})
        mask = result._cache["mask"] = self.mask.copy()  # quicker than applying every correction again
        mask[edit.index] = edit.values == masks.VESSEL
        return result

    def save(self, folder: str | os.PathLike[str], *, extras: bool = False) -> Path:
        """Write the images, the tables and the record, which `load` opens again.

        Parameters
        ----------
        folder : path
            Made if need be. Only this scan's own earlier results are replaced.
        extras : bool
            Also write the profiles, the graph, a mesh, a figure and a methods paragraph.

        Returns
        -------
        Path
            The record, ``STEM_settings.json``.
        """
        from napari_vangan.pipeline.writing import saving

        return finish(saving(self, folder, extras=extras))
