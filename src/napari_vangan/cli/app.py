"""The list of commands, and the entry point."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from napari_vangan import __version__
from napari_vangan.cli import console, evaluation, samples, scans, studies, teaching, training
from napari_vangan.cli.options import with_home, with_lists_joined

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    samples.demo,
    scans.segment,
    scans.measure,
    studies.study,
    teaching.teach,
    training.finetune,
    training.train,
    samples.synth,
    evaluation.evaluate,
):
    app.command()(console.without_tracebacks(command))


def _print_version(asked: bool) -> None:
    if asked:
        console.say(f"napari-vangan {__version__}")
        raise typer.Exit


@app.callback()
def vangan(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Segment and measure blood vessels in photoacoustic scans."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 1 for a fault in an input, 2 for one in the command line."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe cannot carry every name
            stream.reconfigure(errors="replace")
    atexit.register(gc.freeze)  # collecting torch's objects on the way out would take most of a second
    joined = with_lists_joined(sys.argv[1:] if arguments is None else arguments)
    try:
        app(list(map(with_home, joined)), prog_name="vangan")
    except SystemExit as leaving:
        return int(leaving.code or 0)
    return 0
