"""One scan of a study: done now, or found already done. This is what runs on a cluster's workers."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from napari_vangan import __version__, io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import jobs, large, record, results, run
from napari_vangan.pipeline.masks import make_mask
from napari_vangan.progress import Progress, Work, share
from napari_vangan.settings import Settings
from napari_vangan.study.thumbnails import thumbnail

PARTS = (*results.IMAGES, *results.TABLES)


@dataclass(frozen=True)
class Task:
    job: jobs.Job
    out: Path
    settings: Settings
    device: str | None = None
    inputs: Collection[Path] = ()


@dataclass(frozen=True)
class Done:
    record: dict[str, Any]
    thumbnail: bytes  # a JPEG
    reused: bool

    def summary(self, threshold: float | None = None) -> dict[str, Any]:
        summaries = self.record["extra"]["summaries"]
        return summaries[f"{self.record['threshold'] if threshold is None else threshold:g}"]


def other_thresholds(threshold: float) -> list[float]:
    """Two fifths of the way to 0 and to 1: for 0.5, they are 0.3 and 0.7."""
    return sorted({round(0.6 * threshold, 4), round(0.6 * threshold + 0.4, 4)} - {threshold})


def attempting(task: Task) -> Work[Done | str]:
    """The scan's results, or why it has none. No fault in one scan may stop the others."""
    try:
        return (yield from _doing(task))
    except InputError as error:
        return str(error)
    except MemoryError:
        return "It does not fit in memory: close other programs, or crop it."
    except Exception as error:
        return f"Unexpected {type(error).__name__}: {' '.join(str(error).split())}"


def _doing(task: Task) -> Work[Done]:
    yield Progress("Reading", 0)
    scan, settings = jobs.open_scan(task.job), task.settings
    if (voxel_size := scan.voxel_size) is None:
        raise InputError("It has no voxel size: give one in the sheet, or for all scans (--voxel-size).")
    large.check_measurable(scan.shape)
    weights = results.model_hash(settings, len(scan.shape))
    files = scan.files(task.out, task.inputs)
    stem, earlier = files.locate()[0], files.complete_record()
    if earlier and _is_current(earlier, scan, settings, weights):
        if (
            earlier["input"] != scan.origin.describe()
        ):  # it has moved, and must be known there if it is edited
            io.write_text(
                files.path(stem, record.PART), record.to_text(earlier | {"input": scan.origin.describe()})
            )
        return Done(earlier, files.path(stem, "projection.jpg").read_bytes(), reused=True)

    scan = scan.loaded()
    roi, region = scan.region() or results.scanned_tissue(scan.image)
    with files:
        probabilities, mask = yield from share(
            run.segmenting_in_memory(scan, settings, files, task.device), 0, 0.5
        )
        result = results.Result(
            scan.name, mask, scan.voxel_size, None, probabilities, settings, model_hash=weights
        )
        summaries = {}
        thresholds = [*other_thresholds(settings.threshold), settings.threshold]
        for step, threshold in enumerate(thresholds):
            own = threshold == settings.threshold
            trial = mask if own else make_mask(probabilities, replace(settings, threshold=threshold))
            work = run.measuring_result(replace(result, mask=trial), roi, region)
            result = yield from share(work, 0.5 + 0.15 * step, 0.65 + 0.15 * step)
            assert result.measurements
            summaries[f"{threshold:g}"] = result.measurements.summary
        picture = thumbnail(scan.image, mask, voxel_size)
        files.add("projection.jpg", lambda path: path.write_bytes(picture))
        result = replace(result, extra=scan.extra() | {"summaries": summaries})
        paths = yield from share(results.committing(result, files, PARTS), 0.95, 1)
    written = record.read_record(paths[-1])
    assert written
    return Done(written, picture, reused=False)


def _is_current(earlier: dict[str, Any], scan: jobs.Opened, settings: Settings, weights: str) -> bool:
    """Whether all that decides the results is as it was. A model counts by its weights, not its name."""
    wanted = asdict(settings) | {
        "version": __version__,
        "model_hash": weights,
        "voxel_size_um": scan.voxel_size,
    }
    del wanted["model"]
    extra = earlier.get("extra", {})
    return (
        all(earlier.get(key) == value for key, value in record.plain(wanted).items())
        and all(extra.get(key) == value for key, value in scan.extra().items())
        and earlier["input"].get("sha256") == scan.origin.sha256
        and "summaries" in extra
        and {*PARTS, "projection.jpg"} <= set(earlier["parts"])
    )
