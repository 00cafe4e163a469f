"""`vangan teach`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_vangan.cli import console, options
from napari_vangan.cli.training import run_training
from napari_vangan.settings import Settings


@options.with_settings(exclude=Settings().of("mask", "measure"))
def teach(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE", help="Corrected results, scans that have labels, or folders of either."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the model, which takes its name.")],
    labels: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="A label, or a folder of them. By default, NAME_corrections.tif or NAME_truth.*",
        ),
    ] = None,
    seconds: Annotated[float, Option(metavar="N", help="Wall time for learning.")] = 30,
    voxel_size: options.Size = None,
    *,
    settings: Settings,
    device: options.Device = None,
) -> None:
    """Make a model that has learned from your corrections, labelled slices or labelled scans."""
    from napari_vangan.training.teaching import examples_in, teaching

    examples = []
    for found in examples_in(options.expanded(files), labels, settings, voxel_size):
        console.say(found if isinstance(found, str) else found.describe())
        if not isinstance(found, str):
            examples.append(found)
    run_training(teaching(examples, out, seconds=seconds, device=device))
