"""Writing a file or folder so that it is there whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_vangan.errors import InputError


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it into place if the block succeeds."""
    path = Path(path)
    partial = _beside(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            if partial.is_dir():
                _replace_folder(partial, path)
            else:
                with partial.open("rb+") as written:
                    os.fsync(written.fileno())
                partial.replace(path)
        finally:
            _remove(partial)
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({error.strerror or error}): close it in other programs, "
            "or choose a writable folder with free space."
        ) from error


def _beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex[:12]}.partial")


def _replace_folder(new: Path, path: Path) -> None:
    """No system renames over a full folder, so the old one steps aside until the new one is in place."""
    if not path.exists():
        new.rename(path)
        return
    old = path.rename(_beside(path))
    try:
        new.rename(path)
    except OSError:
        old.rename(path)
        raise
    _remove(old)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
