"""`vangan segment` and `vangan measure`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from napari_vangan.cli import console, options
from napari_vangan.errors import InputError
from napari_vangan.settings import Settings

if TYPE_CHECKING:
    from napari_vangan.pipeline import Result


@options.with_settings()
def segment(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Scans, or folders of slices.")],
    out: options.Out,
    voxel_size: options.Size = None,
    roi: options.Roi = None,
    *,
    settings: Settings,
    device: options.Device = None,
    extras: options.Extras = False,
    measure: Annotated[bool, typer.Option(help="Write the skeleton and the tables too.")] = True,
    zarr: Annotated[
        bool,
        typer.Option("--zarr", help="Work from disk and write OME-Zarr, as is done for very large volumes."),
    ] = False,
) -> None:
    """Find the vessels in scans, and measure them."""
    _for_each(
        files, out, settings, voxel_size, roi=roi, device=device, measure=measure, extras=extras, zarr=zarr
    )


@options.with_settings(exclude={*Settings().of("segment"), "threshold", "tissue"} - {"depth"})
def measure(
    masks: Annotated[list[Path], typer.Argument(metavar="MASK", help="Vessel masks, from any program.")],
    out: options.Out,
    voxel_size: options.Size = None,
    roi: options.Roi = None,
    *,
    settings: Settings,
    extras: options.Extras = False,
) -> None:
    """Measure the vessels in masks."""
    _for_each(masks, out, settings, voxel_size, roi=roi, is_mask=True, extras=extras)


def _for_each(
    given: Sequence[Path], out: Path, settings: Settings, voxel_size: str | None, **choices: Any
) -> None:
    """Do every file, though some fail, and then exit with 1 if any did."""
    from napari_vangan.pipeline import processing
    from napari_vangan.pipeline.provenance import distinct_names, one_per_scan

    options.voxel_size(voxel_size)  # one that cannot be read is refused once, not for each file
    inputs = options.expanded(given)
    paths, failed = one_per_scan(inputs), False
    for path, name in zip(paths, distinct_names(paths), strict=True):
        work = processing(path, out, settings, voxel_size=voxel_size, name=name, inputs=inputs, **choices)
        try:
            result, record = console.run(work, name)
            console.say(f"{path}: wrote {str(record).removesuffix('settings.json')}*")
            for line in _account(result, record):
                console.say(f"  {line}")
            if result.voxel_size is None and choices.get("measure", True):
                cause = result.scan.size_note or "It has no voxel size."
                raise InputError(
                    f"{cause} Its images were written but not measured: give the size in µm.",
                    setting="voxel_size",
                )
        except console.CURABLE as error:
            console.complain(error, path.name)
            failed = True
    if failed:
        raise typer.Exit(1)


def _account(result: "Result", record: Path) -> list[str]:
    """What was found, in a few lines."""
    from napari_vangan.pipeline import read_record, words

    lines = [words.acquisition(result), words.corrections(result)]
    if result.is_measured:
        lines += [words.tissue(result), words.headline(result.summary)]
    if "quality" in (read_record(record) or {}):
        lines += [f"quality {result.quality}", *result.quality.reasons]
    return [line for line in (*lines, *result.notes) if line]
