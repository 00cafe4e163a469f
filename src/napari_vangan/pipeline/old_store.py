"""Putting one input's files into a folder as a set, without harming anything else that is there.

Files are first written to a hidden folder. Then the old set leaves, record first, and the new set arrives,
record last. So old and new files are never side by side, and a set that has a record is whole. While files
are moving, a hidden claim says whose they are, so that the next run can clear up after a killed one.
"""

import re
import shutil
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import record
from napari_vangan.pipeline.origin import Origin, files_hash
from napari_vangan.progress import Progress, Work

PARTS = (
    "probability.tif",
    "probability.ome.zarr",
    "mask.tif",
    "mask.ome.zarr",
    "skeleton.tif",
    "summary.csv",
    "segments.csv",
    "depth_profile.csv",
    "diameter_profile.csv",
    "graph.graphml",
    "figure.png",
    "projection.jpg",
    record.PART,
)
EDITABLE = ("mask.tif", "skeleton.tif", ".csv")  # endings of the parts that people correct and save in place


def safe_stem(name: str, limit: int = 220) -> str:
    """`name` as the start of a file name that Windows accepts, of at most `limit` bytes."""
    stem = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name).strip(". ")
    return stem.encode(errors="replace")[:limit].decode(errors="ignore") or "scan"


@contextmanager
def explaining(target: Path) -> Iterator[None]:
    """Report a failure to write as one about `target`, whichever temporary file it struck."""
    try:
        yield
    except (OSError, InputError) as error:
        cause = error.__cause__ if isinstance(error, InputError) else error
        if not isinstance(cause, OSError):
            raise
        raise InputError(
            f"Cannot write {target} ({cause.strerror or cause}): close it in other programs, "
            "or choose a writable folder with free space."
        ) from cause


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class ResultFiles:
    """One input's files in `folder`. Enter it, `add` parts (written in the background), and `commit`.

    `inputs` are further files that must not be replaced, such as the rest of a batch.
    """

    def __init__(self, folder: Path, name: str, origin: Origin, inputs: Collection[Path] = ()) -> None:
        self.folder, self.name, self.origin = Path(folder), name, origin
        self.inputs = (*inputs, *origin.sources)
        self.parts: dict[str, Future[object] | None] = {}

    def __enter__(self) -> Self:
        self._stage = self.folder / f".{self.origin.place}.writing"
        with explaining(self.folder):
            remove(self._stage)
            self._stage.mkdir(parents=True)
        self._writer = ThreadPoolExecutor(1)
        self._writer.submit(self.origin.describe)  # hashes the input while the caller computes
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown(cancel_futures=True)
        shutil.rmtree(self._stage, ignore_errors=True)

    def add(self, part: str, write: Callable[[Path], object]) -> None:
        if part not in self.parts:
            self.parts[part] = self._writer.submit(write, self._stage / part)

    def reserve(self, part: str) -> Path:
        """Where the caller itself is to write `part`."""
        self.parts[part] = None
        return self._stage / part

    def path(self, stem: str, part: str) -> Path:
        return self.folder / f"{stem}_{part}"

    def locate(self) -> tuple[str, list[str]]:
        """The first stem that is free or already this input's, and the parts now under it."""
        stems = map(safe_stem, self.origin.names(safe_stem(self.name, 200)))
        while True:
            stem = next(stems)
            owner = record.read_record(self._claim(stem)) or record.read_record(self.path(stem, record.PART))
            if owner and not self.origin.matches(owner["input"]):
                continue
            ours = [*owner["parts"], record.PART] if owner else []
            there = [part for part in PARTS if self.path(stem, part).exists()]
            touched = [part for part in there if part in ours or part in self.parts or part == record.PART]
            if all(part in ours and self._replaceable(self.path(stem, part)) for part in touched):
                return stem, touched

    def complete_record(self) -> dict[str, Any] | None:
        """The record of this input's results, if all of them are in the folder."""
        stem, there = self.locate()
        found = record.read_record(self.path(stem, record.PART))
        return found if found and set(found["parts"]) <= set(there) else None

    def commit(self, fields: dict[str, Any]) -> Work[list[Path]]:
        """Replace the input's set with the parts added and a record of `fields`, whose path is last."""
        for number, (part, written) in enumerate(self.parts.items()):
            while written and wait([written], timeout=0.1).not_done:
                yield Progress("Writing files", number / len(self.parts))
            with explaining(self.path(safe_stem(self.name), part)):
                if written:
                    written.result()
        yield Progress("Writing files", 1)
        new = sorted(self.parts, key=PARTS.index)
        full = {"format": record.FORMAT, **fields, "input": self.origin.describe(), "parts": new}
        full["sha256"] = {part: files_hash([self._stage / part]) for part in new if part.endswith(EDITABLE)}
        with explaining(self.folder):
            io.write_text(self._stage / record.PART, record.to_text(full))
            stem, old = self._stake(full)
        self._swap(stem, old, [*new, record.PART])
        return [self.path(stem, part) for part in (*new, record.PART)]

    def _claim(self, stem: str) -> Path:
        return self.folder / f".{stem}.claim"

    def _replaceable(self, path: Path) -> bool:
        if path.is_dir() != (path.suffix == ".zarr"):
            return False
        return not any(source.exists() and source.samefile(path) for source in self.inputs)

    def _stake(self, full: dict[str, Any]) -> tuple[str, list[str]]:
        stem, old = self.locate()
        self._keep_edits(stem, old)
        claim = {"format": record.FORMAT, "input": full["input"], "parts": [*old, *full["parts"]]}
        io.write_text(self._claim(stem), record.to_text(claim))
        return stem, old

    def _keep_edits(self, stem: str, old: list[str]) -> None:
        """Copy aside the parts that someone has changed since they were written."""
        written = (record.read_record(self.path(stem, record.PART)) or {}).get("sha256", {})
        for part in written.keys() & old:
            if (now := files_hash([self.path(stem, part)])) and now != written[part]:
                with io.atomic(self.path(f"{stem}_edited_{now[:6]}", part)) as copy:
                    shutil.copyfile(self.path(stem, part), copy)

    def _swap(self, stem: str, old: list[str], new: list[str]) -> None:
        leaving = [(self.path(stem, part), self._stage / f"old_{part}") for part in reversed(old)]
        arriving = [(self._stage / part, self.path(stem, part)) for part in new]
        moved = []
        try:
            for source, target in leaving + arriving:
                with explaining(target if target.parent == self.folder else source):
                    source.replace(target)
                moved.append((source, target))
        except BaseException:
            with suppress(OSError):  # if going back fails too, the set has no record and keeps its claim
                for source, target in reversed(moved):
                    target.replace(source)
                if not old or record.PART in old:
                    self._claim(stem).unlink()
            raise
        self._claim(stem).unlink(missing_ok=True)
