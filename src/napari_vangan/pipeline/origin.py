"""Telling one input from another of the same name, without storing where it lives."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np


def files_hash(sources: Iterable[Path]) -> str | None:
    """SHA-256 of the files' bytes, end to end, folders included. None if one can no longer be read."""
    digest = hashlib.sha256()
    try:
        for source in sources:
            for path in sorted(filter(Path.is_file, source.rglob("*"))) if source.is_dir() else [source]:
                with path.open("rb") as file:
                    while block := file.read(1 << 23):
                        digest.update(block)
    except OSError:
        return None
    return digest.hexdigest()


def array_hash(array: Any) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()


@dataclass(frozen=True, eq=False)
class Origin:
    """The input behind a result: files, or else an array that came from no file."""

    sources: Sequence[Path] = ()
    channel: int | str | None = None
    time: int | None = None
    array: Any = None

    @cached_property
    def sha256(self) -> str | None:
        return files_hash(self.sources) if self.sources else array_hash(self.array)

    @cached_property
    def place(self) -> str:
        """A digest of the path, which stays the same when the file is edited."""
        where = os.path.normcase(self.sources[0].resolve()) if self.sources else str(self.sha256)
        return hashlib.sha256(os.fsencode(where)).hexdigest()[:16]

    def describe(self) -> dict[str, Any]:
        return {
            "files": [path.name for path in self.sources],
            "sha256": self.sha256,
            "place": self.place,
            "channel": self.channel,
            "time": self.time,
        }

    def matches(self, described: Mapping[str, Any]) -> bool:
        """Whether a record describes this input, though it may have been moved or edited since."""
        if (described.get("channel"), described.get("time")) != (self.channel, self.time):
            return False
        if described.get("place") == self.place:
            return True
        return self.sha256 is not None and described.get("sha256") == self.sha256

    def names(self, name: str) -> Iterator[str]:
        """`name`, then what to call the results where another input has taken it."""
        yield name
        chosen = {"channel": self.channel, "time": self.time}
        if part := "".join(f"_{what}{value}" for what, value in chosen.items() if value is not None):
            yield name + part
        if self.sources:
            yield f"{folder_name(self.sources[0], name)}_{name}{part}"
        for number in count(2):
            yield f"{name} ({number})"


def folder_name(source: Path, name: str) -> str:
    """The folder that holds the scan `name`, which may itself be a folder of slices."""
    return next((folder.name for folder in source.absolute().resolve().parents if folder.name != name), "")
