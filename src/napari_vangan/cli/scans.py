"""`vangan segment` and `vangan measure`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from napari_vangan.cli import console, options
from napari_vangan.progress import Work
from napari_vangan.settings import Settings

if TYPE_CHECKING:
    from napari_vangan.pipeline.jobs import Job
    from napari_vangan.pipeline.run import Written


def segment(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Scans, or folders of slices.")],
    out: options.Out,
    voxel_size: options.Size = None,
    modality: options.Modality = Settings.modality,
    model: options.Model = None,
    vessels: options.Shade = Settings.vessels,
    threshold: options.Threshold = Settings.threshold,
    min_size: options.MinSize = Settings.min_size,
    roi: options.Roi = None,
    device: options.Device = None,
    channel: options.Channel = None,
    time: options.Time = None,
    depth_axis: options.DepthAxis = None,
    extras: options.Extras = False,
    measure: Annotated[bool, typer.Option(help="Write the skeleton and the tables too.")] = True,
    zarr: Annotated[
        bool,
        typer.Option("--zarr", help="Work from disk and write OME-Zarr, as is done for very large volumes."),
    ] = False,
) -> None:
    """Find the vessels in scans, and measure them."""
    from napari_vangan.pipeline.jobs import Job
    from napari_vangan.pipeline.run import segmenting_file

    settings = Settings(modality, model, vessels, threshold=threshold, min_size=min_size)
    paths = options.expanded(files)
    for_each(
        paths,
        Job(out, options.voxel_size(voxel_size), roi, channel, time, depth_axis),
        lambda job: segmenting_file(
            job, out, settings, device=device, measure=measure, extras=extras, zarr=zarr, inputs=paths
        ),
    )


def measure(
    masks: Annotated[list[Path], typer.Argument(metavar="MASK", help="Vessel masks, from any program.")],
    out: options.Out,
    voxel_size: options.Size = None,
    roi: options.Roi = None,
    values: options.Values = None,
    channel: options.Channel = None,
    time: options.Time = None,
    depth_axis: options.DepthAxis = None,
    extras: options.Extras = False,
) -> None:
    """Measure the vessels in masks."""
    from napari_vangan.pipeline.jobs import Job
    from napari_vangan.pipeline.run import measuring_file

    paths, vessel = options.expanded(masks), options.values(values)
    for_each(
        paths,
        Job(out, options.voxel_size(voxel_size), roi, channel, time, depth_axis),
        lambda job: measuring_file(job, out, values=vessel, extras=extras, inputs=paths),
    )


def for_each(paths: Sequence[Path], choices: "Job", start: Callable[["Job"], Work["Written"]]) -> None:
    """Do every file, though some fail, and then exit with 1 if any did."""
    from napari_vangan.pipeline.origin import distinct_names, one_per_scan

    paths = one_per_scan(paths)
    failed = False
    for path, name in zip(paths, distinct_names(paths), strict=True):
        try:
            written = console.run(start(replace(choices, path=path, name=name)), name)
        except console.CURABLE as error:
            console.complain(error, path.name)
            failed = True
            continue
        console.say(f"{path}: wrote {str(written.paths[-1]).removesuffix('settings.json')}*")
        if written.summary:
            console.say(_headline(written.summary))
        if written.advice:
            console.say(f"  {written.advice}")
        if written.problem:
            console.complain(written.problem, path.name)
            failed = True
    if failed:
        raise typer.Exit(1)


def _headline(summary: dict[str, float]) -> str:
    counts = ", ".join(f"{key} {summary[key]:,.0f}" for key in ("components", "segments", "loops"))
    length, diameter = summary["total_length_um"] / 1000, summary["mean_diameter_um"]
    sizes = f"length {length:,.2f} mm, mean diameter {diameter:.1f} µm"
    return f"  {counts}, {sizes}" if summary["segments"] else f"  {counts}"
