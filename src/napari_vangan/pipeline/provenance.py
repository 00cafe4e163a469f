"""Telling one input from another of the same name, without storing where it lives."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import io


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
class Provenance:
    """The input behind a result: a scan's files, or its voxels if it came from no file."""

    scan: io.Scan
    known: dict[str, Any] = field(default_factory=dict)  # `describe`'s answer, once there is one

    @classmethod
    def of(cls, scan: io.Scan) -> "Provenance":
        return cls(scan)

    @property
    def sources(self) -> list[Path]:
        return sorted(self.scan.sources)

    @property
    def sha256(self) -> str | None:
        return self.describe()["sha256"]

    def describe(self) -> dict[str, Any]:
        """The record's ``input``. Its ``place`` is a digest of the path, which outlasts editing the file."""
        if not self.known:
            sources = self.sources
            sha256 = files_hash(sources) if sources else array_hash(self.scan.data)
            where = os.path.normcase(sources[0].resolve()) if sources else str(sha256)
            self.known.update(
                files=[path.name for path in sources],
                sha256=sha256,
                place=hashlib.sha256(os.fsencode(where)).hexdigest()[:16],
                channel=self.scan.channel,
                time=self.scan.time,
            )
        return self.known

    def matches(self, described: Mapping[str, Any]) -> bool:
        """Whether a record describes this input, though it may have been moved or edited since."""
        own = self.describe()
        same = {key: described.get(key) == own.get(key) for key in ("channel", "time", "place", "sha256")}
        return same["channel"] and same["time"] and (same["place"] or (same["sha256"] and bool(self.sha256)))

    def names(self, name: str, hints: Sequence[str] = ()) -> Iterator[str]:
        """`name`, then what to call the results where it is taken. `hints` say what sets these apart."""
        yield name
        chosen = [
            f"{what}{value}"
            for what in ("channel", "time")
            if (value := self.describe().get(what)) is not None
        ]
        if part := "".join(f"_{word}" for word in (*chosen, *hints)):
            yield name + part
        if self.sources and not hints:
            yield f"{folder_name(self.sources[0], name)}_{name}{part}"
        for number in count(2):
            yield f"{name}{part if hints else ''} ({number})"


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
    """`paths` less repeats, and less further files of one scan, such as RSOM's second band."""
    first: dict[Path, Path] = {}
    for path in paths:
        first.setdefault(io.scan_files(path)[0].resolve(), path)
    return list(first.values())
