"""One module for each file format. A module placed in this folder is found without being listed anywhere.

It defines:

``NAME``
    what users call the format.
``SUFFIXES``
    the endings of its files' names, in lower case.
``load(path, lazy) -> Scan``
    which passes the array, as the file stores it, to `axes.build_scan`. ``lazy`` allows an array that stays
    on disk. Import the format's library inside the function, so that only its users wait for it.
``files(path) -> tuple[Path, ...]``, optionally
    for a format that spreads a scan over several files: all of them, led by the one that stands for the
    scan. It reads no pixels, and raises `NotAScanError` for a sound file that holds no image.
``recognises(path) -> bool``, optionally
    whether a folder, or a file with no known suffix, is of the format by its contents.

Modules whose names start with an underscore are helpers of the formats.
"""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def modules() -> dict[str, ModuleType]:
    """The formats' modules by name, in alphabetical order."""
    names = sorted(found.name for found in pkgutil.iter_modules(__path__) if not found.name.startswith("_"))
    return {name: import_module(f"{__name__}.{name}") for name in names}


@cache
def suffixes() -> dict[str, str]:
    """The module's name for each suffix, longest first, so that ".ome.tif" is tried before ".tif"."""
    owners = {suffix: name for name, module in modules().items() for suffix in module.SUFFIXES}
    return dict(sorted(owners.items(), key=lambda item: -len(item[0])))
