"""What is done to one scan of a study, on this computer or on a cluster's worker."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from napari_vangan import inference
from napari_vangan.pipeline import Result, analyzing, current_record, part_path, read_record, saving
from napari_vangan.pipeline.store import safe_stem
from napari_vangan.progress import Progress, Work, subprogress
from napari_vangan.settings import Acquisition, PictureAcquisition, Settings
from napari_vangan.study.design import Entry
from napari_vangan.study.thumbnails import thumbnail
from napari_vangan.study.wording import Failure

T = TypeVar("T")
THUMBNAIL = "projection.jpg"
UNCORRECTED = "uncorrected"


@dataclass(frozen=True)
class Task:
    entry: Entry
    out: Path
    settings: Settings
    device: str | None = None
    inputs: Collection[Path] = ()  # files that must not be replaced
    skin_range: tuple[float, float] | None = None  # the depths to measure in skin, once the study has them


@dataclass(frozen=True)
class Measured:
    """A scan's saved results."""

    record_path: Path
    record: dict[str, Any]
    thumbnail: bytes  # a JPEG
    reused: bool

    def summaries(self, variant: str | None = None) -> dict[str, dict[str, Any]]:
        """The metrics by region ("" is the whole). A `variant` is another threshold, or UNCORRECTED."""
        extra = self.record["extra"]
        if variant in extra["summaries"]:
            return {"": extra["summaries"][variant], **extra["region_summaries"][variant]}
        return {"": self.record["summary"], **self.record["region_summaries"]}

    @property
    def reach_um(self) -> float | None:
        """How far below the skin's surface the scan reaches. None if it has no skin."""
        return self.record["extra"]["reach_um"]


@dataclass(frozen=True)
class AwaitingRange:
    """A skin scan that is segmented, and can be measured once the study has its depth range."""

    reach_um: float


def other_thresholds(threshold: float) -> list[float]:
    """Two fifths of the way to 0 and to 1: for 0.5, they are 0.3 and 0.7."""
    return sorted({round(0.6 * threshold, 4), round(0.6 * threshold + 0.4, 4)} - {threshold})


def attempting(job: Callable[[Task], Work[T]], task: Task) -> Work[T | str]:
    """What `job` returns, or why it failed."""
    try:
        return (yield from job(task))
    except Exception as error:
        return Failure.of(error)


def identifying(task: Task) -> Work[Acquisition | PictureAcquisition]:
    yield Progress("Finding how it was taken", 0)
    return inference.identify(task.entry.open(task.settings)[0], task.settings, task.device)


def measuring(task: Task) -> Work[Measured | AwaitingRange]:
    """Run the pipeline and save its result, unless the saved one is current."""
    yield Progress("Reading", 0)
    entry, settings = task.entry, task.settings
    scan, roi = entry.open(settings)
    if earlier := _earlier(task, scan, roi):
        return earlier
    size = None if entry.grid else entry.given_size
    work = analyzing(
        scan,
        settings,
        voxel_size=size,
        roi=roi,
        name=entry.name,
        device=task.device,
        is_mask=entry.is_mask,
        resume=task.out,
    )
    result = yield from subprogress(work, 0, 0.5)
    saved: dict[str, Any] = {"inputs": task.inputs, "any_region": True}
    reach = result.skin.reach_um if result.skin and _needs_range(settings) else None
    if reach is not None and task.skin_range is None:
        has_tables = (
            task.out / f"{safe_stem(entry.name)}_summary.csv"
        ).exists()  # only tables replace tables
        yield from subprogress(saving(result, task.out, measure=has_tables, **saved), 0.5, 1)
        return AwaitingRange(reach)
    if reach is not None:
        result = result.replace(depth_range=task.skin_range)
    extra = yield from subprogress(_measuring_variants(result), 0.5, 0.9)
    picture = thumbnail(result)
    parts = {THUMBNAIL: lambda path: path.write_bytes(picture)}
    path = yield from subprogress(
        saving(result, task.out, extra=extra | {"reach_um": reach}, parts=parts, **saved), 0.9, 1
    )
    return Measured(path, read_record(path) or {}, picture, reused=False)


def _needs_range(settings: Settings) -> bool:
    return settings.depth_range is None and settings.tissue != "box"


def _earlier(task: Task, scan: Any, roi: Any) -> Measured | None:
    """The study's saved results for the scan, if they are current: with its depth range if it has skin."""
    for depth_range in dict.fromkeys([task.skin_range if _needs_range(task.settings) else None, None]):
        settings = replace(task.settings, depth_range=depth_range) if depth_range else task.settings
        path = current_record(scan, settings, task.out, roi=roi, name=task.entry.name)
        record = path and read_record(path)
        if path and record and THUMBNAIL in record["parts"] and "reach_um" in record["extra"]:
            measured = Measured(path, record, part_path(path, THUMBNAIL).read_bytes(), reused=True)
            if (measured.reach_um is None) == (depth_range is None):
                return measured
    return None


def _measuring_variants(result: Result) -> Work[dict[str, Any]]:
    """For the record: the metrics at each threshold and without the corrections, which test the findings."""
    changes: dict[str, dict[str, Any]] = {}
    if result.probability is not None:
        own = result.settings.threshold
        changes = {f"{value:g}": {"threshold": value} for value in other_thresholds(own)} | {f"{own:g}": {}}
    if result.edits is not None or result.surface is not None or result.epidermis_base is not None:
        changes[UNCORRECTED] = dict.fromkeys(["corrections", "surface", "epidermis_base"])
    yield from subprogress(result.measuring(), 0, 1 / max(len(changes), 1))
    summaries, by_region = {}, {}
    for number, (name, change) in enumerate(changes.items()):
        variant = result.replace(**change) if change else result
        yield Progress("Measuring", (number + 1) / len(changes))
        summaries[name], by_region[name] = variant.summary, variant.region_summaries
    return {"summaries": summaries, "region_summaries": by_region}
