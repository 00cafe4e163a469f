"""Telling one input from another of the same name, without storing where it lives."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io
from napari_vangan.io.names import format_of, split_band, stem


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


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """The scans' names. Those that a batch holds twice gain their folder's name, or else their ending."""
    names = [io.scan_name(path) for path in paths]
    for rename in (
        lambda path, name: f"{folder_name(path, name)}_{name}",
        lambda path, _: path.name.replace(".", "_"),
    ):
        for name, times in Counter(map(str.casefold, names)).items():
            if times > 1:
                same = [index for index, other in enumerate(names) if other.casefold() == name]
                renamed = {index: rename(paths[index], names[index]) for index in same}
                if len(set(map(str.casefold, renamed.values()))) > 1:
                    names = [renamed.get(index, other) for index, other in enumerate(names)]
    seen: Counter[str] = Counter()
    for index, name in enumerate(names):
        seen[name.casefold()] += 1
        names[index] += f" ({seen[name.casefold()]})" * (seen[name.casefold()] > 1)
    return names


def one_per_scan(paths: Iterable[Path]) -> list[Path]:
    """`paths` less repeats, and less the second band of an RSOM pair."""
    first: dict[Path, Path] = {}
    for path in paths:
        whole = path.resolve()
        is_band = format_of(path) == "matlab" and split_band(stem(path))[1]
        first.setdefault(whole.with_name(split_band(stem(path))[0] + "*") if is_band else whole, path)
    return list(first.values())
