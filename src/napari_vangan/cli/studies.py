"""`vangan study`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from napari_vangan.cli import console, options
from napari_vangan.errors import InputError
from napari_vangan.settings import Settings


@options.with_settings()
def study(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="The folder that holds the scans or masks.")
    ],
    out: options.Out,
    settings: Settings,
    sheet: Annotated[
        Path | None, Option(metavar="FILE", help="A .csv or .xlsx with the columns file, subject and group.")
    ] = None,
    primary: Annotated[
        list[str] | None, Option(metavar="METRIC...", help="The metrics that the study is about.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(
            metavar="HEADING=ROLE", help="What a column is, as in Tier=subject or Day=ignore. Repeatable."
        ),
    ] = None,
    paired: Annotated[
        bool | None, Option("--paired/--independent", help="Whether a name in two groups is one individual.")
    ] = None,
    voxel_size: Annotated[
        str | None,
        Option(metavar="Z Y X", help="In µm, for scans that have none in their file or the sheet."),
    ] = None,
    resample: Annotated[
        bool, Option("--resample", help="Bring scans of different voxel sizes to the coarsest.")
    ] = False,
    regions: Annotated[
        Path | None, Option(metavar="DIR", help="A folder of regions, each named after its scan.")
    ] = None,
    preview: Annotated[bool, Option("--preview", help="Only show the design as it is understood.")] = False,
    device: options.Device = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the scans over this Dask cluster.")
    ] = None,
) -> None:
    """Measure a folder of scans, compare its groups and write a report.

    A second run skips the scans that are done.
    """
    from napari_vangan.study import designing, running

    work = designing(
        folder,
        out,
        sheet=sheet,
        settings=settings,
        voxel_size=voxel_size,
        regions=regions,
        columns=_roles(columns or []),
        paired=paired,
        primary=" ".join(primary or []),
        resample=resample,
    )
    design = console.run(work)
    for line in (*design.describe(), *(f"Note: {note}" for note in design.notes)):
        console.say(line)
    if design.shared_names and paired is None:
        console.say("Give --paired or --independent to say which.")
    _complain(design.failures)
    if design.obstacle:
        raise design.obstacle
    if preview:
        raise typer.Exit(bool(design.failures))

    result = console.run(running(design, device=device, scheduler=scheduler))
    _complain({name: why for name, why in result.failures.items() if name not in design.failures})
    flagged = defaultdict(list)
    for name, flags in result.flags.items():
        flagged[" ".join(flags)].append(name)
    for flags_text, names in flagged.items():
        console.say(f"Flag: {', '.join(names)}: {flags_text}")
    for note in result.notes[len(design.notes) :]:
        console.say(f"Note: {note}")
    counts = (
        f"{result.done - result.reused} measured, {result.reused} already done, {len(result.failures)} failed"
    )
    console.say(f"Scans: {counts}. The report is {out / result.report.name}")
    if result.failures:
        raise typer.Exit(1)


def _roles(assignments: list[str]) -> dict[str, str]:
    if wrong := [text for text in assignments if "=" not in text]:
        raise InputError(
            f"Cannot read {wrong[0]!r}: give a heading and its role, as in Day=time.", setting="columns"
        )
    return {heading: role for heading, _, role in (text.rpartition("=") for text in assignments)}


def _complain(failures: dict[str, str]) -> None:
    for name, why in failures.items():
        console.complain(InputError(why, setting=getattr(why, "setting", None)), name)
