"""Options that several commands share."""

import glob
import inspect
import os
import re
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from napari_vangan.pipeline.voxel_sizes import parse_voxel_size
from napari_vangan.settings import SETTINGS, Settings, VoxelSize


def option(name: str) -> Any:
    """The option for a setting."""
    setting = SETTINGS[name]
    return Option(flag(name), metavar=setting.metavar or "|".join(setting.choices), help=setting.help)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def with_settings(exclude: Collection[str] = ()) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command an option for each setting, in place of its `settings` parameter."""
    names = [name for name in SETTINGS if name not in exclude]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(*args: Any, **kwargs: Any) -> None:
            settings = Settings(**{name: kwargs.pop(name, None) for name in names})
            command(*args, settings=settings, **kwargs)

        parameters: list[inspect.Parameter] = []
        for parameter in inspect.signature(command).parameters.values():
            parameters += map(_parameter, names) if parameter.name == "settings" else [parameter]
        keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
        run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
        return run

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    kind = SETTINGS[name].kind if SETTINGS[name].count == 1 else str  # several numbers arrive joined
    annotation = Annotated[kind | None, option(name)]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=getattr(Settings, name), annotation=annotation
    )


Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Size = Annotated[
    str | None,
    Option(metavar="Z Y X", help="In µm, in place of the file's. Two numbers for a picture, one for cubes."),
]
Modality = Annotated[str, option("modality")]
Model = Annotated[str | None, option("model")]
Roi = Annotated[
    Path | None, Option(metavar="FILE", help="Measure within this mask, label image, Fiji .roi or ROI .zip.")
]
Device = Annotated[str | None, Option(metavar="cpu|cuda|mps", help="By default, the fastest one present.")]
Extras = Annotated[
    bool, Option("--extras", help="Also write profiles, the graph, a mesh, a figure and methods.")
]

_NUMBER = re.compile(r"([zyxZYX][=:])?-?[\d.][\d.,]*(e-?\d+)?([uµμnm]m)?|[uµμnm]m|[x×]")
# Options that take a varying count of words, and what those look like.
_LISTS = {flag(name): _NUMBER for name, setting in SETTINGS.items() if setting.count != 1} | {
    "--voxel-size": _NUMBER,
    "--primary": re.compile(r"[a-z][a-z0-9_,]*"),
}


def with_lists_joined(arguments: Sequence[str]) -> list[str]:
    """Make one argument of the words after such an option, as Typer cannot take a varying count."""
    joined: list[str] = []
    for argument in map(str, arguments):
        word = _LISTS.get(joined[-2]) if len(joined) > 1 else None
        if word and word.fullmatch(argument) and (word is _NUMBER or not Path(argument).is_dir()):
            joined[-1] += f" {argument}"
        elif argument.partition("=")[0] in _LISTS:
            joined += argument.split("=", 1)
        else:
            joined.append(argument)
    return joined


def with_home(argument: str) -> str:
    """Windows' shells pass ~ on as it is, and the results would go to a folder of that name."""
    return str(Path.home() / argument[2:]) if argument[:2] in ("~/", "~\\") else argument


def voxel_size(text: str | None) -> VoxelSize | float | None:
    return None if text is None else parse_voxel_size(text)


def expanded(paths: Sequence[Path]) -> list[Path]:
    """`paths` with wildcards filled in, which Windows' shells leave to the program."""
    found: list[Path] = []
    for path in paths:
        pattern = str(path).replace("[", "[[]")  # only * and ? are wild: brackets are common in names
        matches = [] if os.path.exists(path) else sorted(glob.glob(pattern))  # noqa: PTH110, PTH207
        found += map(Path, matches or [str(path)])
    return found
