"""A finished result, and the files that it is written as."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_vangan import __version__, io
from napari_vangan.io.margins import spatial_ndim
from napari_vangan.pipeline.old_store import ResultFiles
from napari_vangan.pipeline.origin import Origin
from napari_vangan.progress import Progress, Work
from napari_vangan.settings import Settings, VoxelSize

if TYPE_CHECKING:
    from napari_vangan.morphometry import Measurements

WHOLE_BOX = "scanned box"
FIELD_OF_VIEW = "field of view"
IMAGES = ("probability.tif", "mask.tif", "skeleton.tif")
TABLES = ("summary.csv", "segments.csv")
EXTRAS = ("depth_profile.csv", "diameter_profile.csv", "graph.graphml", "figure.png")


@dataclass(frozen=True, eq=False)
class Result:
    name: str
    mask: Any
    voxel_size: VoxelSize | None
    measurements: "Measurements | None"  # None until the scan has a voxel size
    probabilities: Any = None
    settings: Settings | None = None  # None for a mask that was made elsewhere
    sources: Sequence[Path] = ()
    region: str = WHOLE_BOX  # what the densities refer to, in users' words
    extra: Mapping[str, Any] = field(default_factory=dict)  # anything else for the record
    skeleton: Any = None  # for a result without measurements
    model_hash: str | None = None  # of the weights that were run; if None, looked up from `settings`


def scanned_tissue(image: Any) -> tuple[np.ndarray | None, str]:
    """The region that densities refer to when the user gives none, and its description."""
    region = io.scanned_region(image)
    if spatial_ndim(image) == 2:  # a camera's surround is noisy or white, not zero
        from napari_vangan.inference.pictures.view import field_of_view

        colours = np.moveaxis(np.atleast_3d(np.asarray(image, np.float32)), -1, 0)
        if not (view := field_of_view(np.nan_to_num(colours, posinf=0, neginf=0))).all():
            return view if region is None else view & region, FIELD_OF_VIEW
    return region, WHOLE_BOX if region is None else f"{WHOLE_BOX} less its zero-filled margin"


def model_hash(settings: Settings, ndim: int) -> str:
    from napari_vangan.models import catalog

    return catalog.model_hash(catalog.resolve(settings.model, ndim))


def writing(result: Result, out_dir: Path, *, images: bool = True, extras: bool = False) -> Work[list[Path]]:
    """Write the tables and the record, replacing earlier results of the same input and nothing else."""
    yield Progress("Writing files", 0)
    array = result.mask if result.probabilities is None else result.probabilities
    origin = Origin([Path(source) for source in result.sources], array=array)
    with ResultFiles(out_dir, result.name, origin) as files:
        parts = TABLES + (IMAGES if images else ()) + (EXTRAS if extras else ())
        return (yield from committing(result, files, parts))


def committing(result: Result, files: ResultFiles, parts: Sequence[str]) -> Work[list[Path]]:
    """Add those of `parts` that `result` has, and those that are in the folder from before, and commit."""
    wanted = {*parts, *files.locate()[1]}
    for part, write in _writers(result).items():
        if part in wanted:
            files.add(part, write)
    return (yield from files.commit(_fields(result)))


def image_writer(image: Any, voxel_size: VoxelSize | None, *, binary: bool) -> Callable[[Path], object]:
    return lambda path: io.write_tiff(
        path, np.asarray(image, dtype=bool if binary else np.float32), voxel_size
    )


def _writers(result: Result) -> dict[str, Callable[[Path], object]]:
    measured = result.measurements
    skeleton = result.skeleton if measured is None else measured.skeleton
    writers = {
        part: image_writer(image, result.voxel_size, binary=part != "probability.tif")
        for part, image in zip(IMAGES, (result.probabilities, result.mask, skeleton), strict=True)
        if image is not None
    }
    if measured is None:
        return writers

    import pandas as pd

    def export() -> Any:  # matplotlib and networkx take a second to import
        from napari_vangan.morphometry import export

        return export

    summary = pd.DataFrame([{"scan": result.name, **measured.summary, "region": result.region}])
    return writers | {
        "summary.csv": lambda path: io.write_csv(path, summary),
        "segments.csv": lambda path: io.write_csv(path, measured.segments),
        "depth_profile.csv": lambda path: io.write_csv(path, measured.depth_profile),
        "diameter_profile.csv": lambda path: io.write_csv(path, measured.diameter_profile),
        "graph.graphml": lambda path: export().write_graphml(path, measured),
        "figure.png": lambda path: export().write_figure(path, measured, result.mask, result.name),
    }


def _fields(result: Result) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "version": __version__,
        "scan": result.name,
        "shape": result.mask.shape,
        "voxel_size_um": result.voxel_size,
        "region": result.region,
    }
    if settings := result.settings:
        fields |= asdict(settings)
        fields["model"] = Path(settings.model or ("vangan" if result.mask.ndim == 3 else "vesselmorph")).name
        fields["model_hash"] = result.model_hash or model_hash(settings, result.mask.ndim)
    return fields | {"extra": dict(result.extra)}
