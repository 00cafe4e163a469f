"""Putting one input's files into a folder as a set, without harming anything else that is there.

Files are first written to a hidden folder. Then the old set leaves, record first, and the new set arrives,
record last. So old and new files are never side by side, and a set that has a record is whole. While files
are moving, a hidden claim says whose they are, so that the next run can clear up after a killed one. Runs
that share a folder take turns to choose their names and move their files.
"""

import os
import platform
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil
from filelock import SoftFileLock, Timeout

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline import record
from napari_vangan.pipeline.provenance import Provenance, files_hash
from napari_vangan.progress import Progress, Work

LONGEST_TURN_SECONDS = 120
_COMPUTER = f"{zlib.crc32(platform.node().encode()):08x}"
_PART_NAME = re.compile(r"[a-z_]+(\.[a-z]+)+")
EDITABLE = ("mask.tif", "skeleton.tif", "corrections.tif", "mask.nii.gz", ".csv", ".txt")  # in other programs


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


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """Have the folder to oneself for a moment. The lock is a file's existence, so network drives serve."""
    lock = SoftFileLock(folder / ".vangan.lock", timeout=1)
    while not lock.is_locked:
        try:
            lock.acquire()
        except Timeout:
            with suppress(FileNotFoundError):
                if abs(time.time() - Path(lock.lock_file).stat().st_mtime) > LONGEST_TURN_SECONDS:
                    Path(lock.lock_file).unlink()  # its run was killed
    try:
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class Slot:
    """What decides where in a folder a result goes."""

    name: str
    provenance: Provenance
    may_replace: Callable[[record.Record], bool]  # asked of the input's earlier results
    hints: Sequence[str] = ()  # words for its name, where the plain one is taken


class ResultFiles:
    """One input's files in `folder`. Enter it, `add` parts (written in the background), and `commit`.

    `inputs` are further files that must not be replaced, such as the rest of a batch.
    """

    def __init__(self, folder: Path, inputs: Collection[Path] = ()) -> None:
        self.folder, self.inputs = Path(folder), inputs
        self.parts: dict[str, Future[object] | None] = {}
        self._stage = self.folder / f".{_COMPUTER}.{os.getpid()}.{uuid.uuid4().hex[:12]}.writing"
        self._writer = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        with explaining(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            self._clear_up()
            self._stage.mkdir()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown(cancel_futures=True)
        shutil.rmtree(self._stage, ignore_errors=True)

    def _clear_up(self) -> None:
        """Remove the hidden folders of runs that were killed. Another computer's runs may still be going."""
        for stage in self.folder.glob(f".{_COMPUTER}.*.writing"):
            process = stage.name.split(".")[2]
            if process.isdecimal() and not psutil.pid_exists(int(process)):
                shutil.rmtree(stage, ignore_errors=True)

    def in_background(self, task: Callable[[], object]) -> Future[object]:
        return self._writer.submit(task)

    def add(self, part: str, write: Callable[[Path], object]) -> None:
        if part not in self.parts:
            self.parts[part] = self._writer.submit(write, self._stage / part)

    def reserve(self, part: str) -> Path:
        """Where the caller itself is to write `part`."""
        self.parts[part] = None
        return self._stage / part

    def path(self, stem: str, part: str) -> Path:
        return self.folder / f"{stem}_{part}"

    def locate(self, slot: Slot) -> tuple[str, list[str]]:
        """The first stem that is free or may be replaced, and the parts now under it, the record last."""
        stems = map(safe_stem, slot.provenance.names(safe_stem(slot.name, 160), slot.hints))
        inputs = [path for path in (*self.inputs, *slot.provenance.sources) if path.exists()]
        while True:
            stem = next(stems)
            owner = record.read_record(self._claim(stem)) or record.read_record(self.path(stem, record.PART))
            if owner and not (slot.provenance.matches(owner["input"]) and slot.may_replace(owner)):
                continue
            ours = [part for part in owner["parts"] if _PART_NAME.fullmatch(part)] if owner else []
            parts = [
                *dict.fromkeys(part for part in (*ours, *self.parts) if part != record.PART),
                record.PART,
            ]
            there = [part for part in parts if self.path(stem, part).exists()]
            if all(
                owner and part in (*ours, record.PART) and _is_replaceable(self.path(stem, part), inputs)
                for part in there
            ):
                return stem, there

    def commit(self, slot: Slot, fields: dict[str, Any], is_lost: Callable[[Path], bool]) -> Work[Path]:
        """Replace the input's set with the parts added and a record of `fields`, whose path is returned.

        An old part is first copied aside if it was edited, or if `is_lost` says that it holds a user's work.
        """
        for number, (part, written) in enumerate(self.parts.items()):
            while written and wait([written], timeout=0.1).not_done:
                yield Progress("Writing files", number / len(self.parts))
            with explaining(self.path(safe_stem(slot.name), part)):
                if written:
                    written.result()
        yield Progress("Writing files", 1)
        new = list(self.parts)
        full = {"format": record.FORMAT, **fields, "input": slot.provenance.describe(), "parts": new}
        full["sha256"] = {part: files_hash([self._stage / part]) for part in new if part.endswith(EDITABLE)}
        with ExitStack() as held:
            with explaining(self.folder):
                io.write_text(self._stage / record.PART, record.to_text(full))
                held.enter_context(_turn(self.folder))
                stem, old = self.locate(slot)
                self._keep_work(stem, old, is_lost)
                io.write_text(self._claim(stem), record.to_text(full | {"parts": [*old, *new]}))
            self._swap(stem, old, [*new, record.PART])
        return self.path(stem, record.PART)

    def _claim(self, stem: str) -> Path:
        return self.folder / f".{stem}.claim"

    def _keep_work(self, stem: str, old: list[str], is_lost: Callable[[Path], bool]) -> None:
        record_path = self.path(stem, record.PART)
        written = record.read_record(record_path) or {}
        for part in old:
            path = self.path(stem, part)
            if part.endswith(EDITABLE) and (record.is_edited(record_path, written, part) or is_lost(path)):
                with io.atomic(self.path(f"{stem}_edited_{str(files_hash([path]))[:6]}", part)) as copy:
                    shutil.copyfile(path, copy)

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


def _is_replaceable(path: Path, inputs: Sequence[Path]) -> bool:
    return path.is_dir() == (path.suffix == ".zarr") and not any(map(path.samefile, inputs))
