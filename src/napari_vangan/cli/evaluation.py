"""`vangan evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from napari_vangan.cli import console, options
from napari_vangan.errors import InputError
from napari_vangan.settings import Settings


@options.with_settings(exclude=Settings().of("measure"))
def evaluate(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", help="Scans to segment, finished masks, or folders of either."),
    ],
    labels: Annotated[
        Path | None,
        typer.Option(
            "--labels",
            "--truth",
            metavar="PATH",
            help="A label, or a folder of them. By default, NAME_truth.*",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Also write the scores to this file.")
    ] = None,
    voxel_size: options.Size = None,
    *,
    settings: Settings,
    device: options.Device = None,
) -> None:
    """Score against labels: F1, IoU, sensitivity, specificity and clDice."""
    import pandas as pd

    from napari_vangan.pipeline import evaluation

    paths = evaluation.files_to_score(options.expanded(files))
    if labels and len(paths) > 1 and not evaluation.is_collection(labels):
        raise InputError(f"{labels.name} can be the label of one file only: give a folder of labels.")
    if out:
        out = out if out.suffix.lower() == ".csv" else out / "scores.csv"
    rows = []
    for path in paths:
        try:
            rows.append(
                console.run(evaluation.scoring(path, labels, settings, voxel_size, device), path.name)
            )
        except console.CURABLE as error:
            console.complain(error, path.name)
    if rows:
        table = pd.DataFrame(rows)
        mean = pd.DataFrame([{"file": "mean", "taken_as": "", **table.mean(numeric_only=True)}])
        shown = pd.concat([table, mean]) if len(rows) > 1 else table
        console.say(shown.to_string(index=False, float_format="{:.4f}".format))
        if out:
            evaluation.write_scores(out, table)
    if len(rows) < len(paths):
        raise typer.Exit(1)
