"""Progress and errors on a terminal."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

import typer

from napari_vangan.cli.options import flag
from napari_vangan.errors import InputError
from napari_vangan.progress import Work, finish

T = TypeVar("T")
CURABLE = (InputError, MemoryError, OSError)


def _printable(text: str) -> str:
    """`text`, which may hold a path that is not valid UTF-8."""
    if text.isascii():  # spares --version the import
        return text
    from napari_vangan.io import readable

    return readable(text)


def say(text: str) -> None:
    typer.echo(_printable(text))


def complain(problem: BaseException | str, about: str = "") -> None:
    """One line on standard error, which names the file `about` if the message does not."""
    if isinstance(problem, MemoryError):
        problem = "Out of memory: close other programs, crop the image, or segment it with --zarr."
    text = " ".join(str(problem).splitlines())
    if isinstance(problem, InputError) and problem.setting:
        text += f" ({flag(problem.setting)})"
    text, about = _printable(text), _printable(about)
    typer.echo(f"Error: {text}" if about in text else f"Error: {about}: {text}", err=True)


def without_tracebacks(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(*args: object, **kwargs: object) -> None:
        try:
            command(*args, **kwargs)
        except BrokenPipeError:
            raise
        except CURABLE as error:
            complain(error)
            raise typer.Exit(1) from None

    return guarded


def run(work: Work[T], label: str = "") -> T:
    """Finish `work`, with a bar if somebody is watching."""
    if not sys.stderr.isatty():
        return finish(work)
    from rich import progress
    from rich.console import Console

    text = progress.TextColumn("{task.description}", markup=False)
    columns = (progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn(), text)
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=1)
        prefix = f"{label}: " if label else ""
        return finish(
            work, lambda step: bar.update(task, completed=step.fraction, description=prefix + step.stage)
        )
