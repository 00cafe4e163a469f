"""`vangan study`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_vangan.cli import console, options
from napari_vangan.settings import Settings


def study(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder that holds the scans.")],
    out: options.Out,
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv or .xlsx with the columns file, subject and group."),
    ] = None,
    voxel_size: options.Size = None,
    modality: options.Modality = Settings.modality,
    model: options.Model = None,
    vessels: options.Shade = Settings.vessels,
    threshold: options.Threshold = Settings.threshold,
    min_size: options.MinSize = Settings.min_size,
    regions: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of regions, each named after its scan.")
    ] = None,
    device: options.Device = None,
    channel: options.Channel = None,
    time: options.Time = None,
    depth_axis: options.DepthAxis = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the scans over this Dask cluster.")
    ] = None,
) -> None:
    """Measure a folder of scans, compare its groups and write a report.

    A second run skips the scans that are done.
    """
    from napari_vangan.study import studying

    work = studying(
        folder,
        out,
        sheet=sheet,
        settings=Settings(modality, model, vessels, threshold, min_size),
        voxel_size=options.voxel_size(voxel_size),
        regions=regions,
        scheduler=scheduler,
        device=device,
        channel=channel,
        time=time,
        depth_axis=depth_axis,
    )
    result = console.run(work)
    for name, why in result.failures.items():
        console.complain(why, name)
    for note in result.notes:
        console.say(f"Note: {note}")
    counts = (
        f"{result.done - result.reused} measured, {result.reused} already done, {len(result.failures)} failed"
    )
    console.say(f"Scans: {counts}. The report is {out / result.report.name}")
    if result.failures:
        raise typer.Exit(1)
