"""The registry of methods, and finding and reading model files without loading torch."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from safetensors import SafetensorError, safe_open

from napari_vangan.errors import InputError
from napari_vangan.io.atomic import atomic
from napari_vangan.settings import MODALITIES

FORMAT = 2
KEY = "napari_vangan"  # of the configuration, in a file's safetensors metadata
FILE_NAME = "model.safetensors"  # in a training folder
WEIGHTS = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Method:
    """A way to segment. Its bundled weights are `WEIGHTS`/NAME.safetensors."""

    label: str
    dimensions: int
    predictor: str  # "module:function", imported when needed: from a `Request` to a `Segmentation`


METHODS = {  # the first for each number of dimensions is the default
    "vangan": Method("VAN-GAN", 3, "napari_vangan.inference.stacks:segmenting_stack"),
    "vesselmorph": Method("VesselMorph", 2, "napari_vangan.inference.pictures:segmenting_picture"),
}


def resolve(model: str | Path | None, ndim: int) -> Path:
    """The file of a model for `ndim` axes: a bundled one by name, a file, or a training folder."""
    if model is None:
        model = next(name for name, each in METHODS.items() if each.dimensions == ndim)
    if dimensions(model) != ndim:
        kinds = {2: "2D pictures", 3: "3D stacks"}
        raise InputError(
            f"The model {model} is for {kinds[dimensions(model)]}: choose one for {kinds[ndim]}."
        )
    return _file(model)


def method(model: str | Path) -> Method:
    return METHODS[read_config(_file(model))["method"]]


def dimensions(model: str | Path) -> int:
    return method(model).dimensions


def modalities(model: str | Path | None) -> tuple[str, ...]:
    """Those that a 3D model has learned. A file of format 1 does not list them, and takes all three."""
    return tuple(read_config(_file(model or "vangan")).get("modalities", MODALITIES))


def _file(model: str | Path) -> Path:
    path = WEIGHTS / f"{model}.safetensors" if model in METHODS else Path(model)
    return path / FILE_NAME if path.is_dir() else path


def read_config(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no model file {path}: give its path, or one of {', '.join(METHODS)}.")
    try:
        with safe_open(path, "numpy") as file:
            config = json.loads(file.metadata()[KEY])
        newer = config["format"] > FORMAT
        if not newer:
            METHODS[config["method"]]
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise damaged(path) from error
    if newer:
        raise InputError(f"{path} was made by a newer napari-vangan: upgrade to use it.")
    return config


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged or is not a napari-vangan model: choose a file that training wrote."
    )


def model_hash(path: Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def home() -> Path:
    """The folder for what is kept between runs."""
    return Path(os.environ.get("VANGAN_HOME") or user_data_path("napari-vangan", appauthor=False))


def _list_file() -> Path:
    return home() / "models.txt"


def _remembered() -> list[str]:
    return _list_file().read_text("utf-8").splitlines() if _list_file().exists() else []


def remember(path: Path) -> None:
    """Offer this model in the widget's list from now on."""
    _write_list([*_remembered(), str(Path(path).resolve())])


def forget(path: Path) -> None:
    """Take a model off the widget's list. Its file stays."""
    _write_list([line for line in _remembered() if line != str(Path(path).resolve())])


def _write_list(paths: list[str]) -> None:
    with atomic(_list_file()) as partial:
        partial.write_text("\n".join(dict.fromkeys(paths)), "utf-8")


def known_models(ndim: int) -> dict[str, str]:
    """Labels for the bundled model's name and for the paths of remembered models that are still there."""
    models = {f"{each.label} (bundled)": name for name, each in METHODS.items() if each.dimensions == ndim}
    for line in _remembered():
        try:
            path = resolve(line, ndim)
        except InputError:
            continue
        label = path.parent.name if path.name == FILE_NAME else path.stem
        models[line if label in models else label] = line
    return models
