"""Proof that a TIFF is whole. tifffile reads on past damage, and gives fewer slices or fills in zeros."""

import math
import struct
from pathlib import Path
from typing import Any

from napari_vangan.errors import InputError
from napari_vangan.io.checks import check_claim, damaged

MAX_PAGES = 100_000
_UNCOMPRESSED = 1
_MAX_TAGS = 4096  # tifffile stops, without an error, at a page with more


def check_page_count(path: Path, count: int) -> None:
    if count > MAX_PAGES:
        raise InputError(f"{path.name} is over the limit of {MAX_PAGES:,} planes: split it.")


def check_chain(path: Path) -> int:
    """Follow the list of pages to its end mark, with every tag inside the file. Returns their count."""
    from tifffile import TIFF

    value_bytes = {int(code): struct.calcsize("<" + form) for code, form in TIFF.DATA_FORMATS.items()}
    size = path.stat().st_size
    with path.open("rb") as file:

        def unpack(form: str) -> tuple[int, ...]:
            wanted = struct.calcsize(order + form)
            if file.tell() + wanted > size:
                raise damaged(path, "its list of pages runs past its end")
            return struct.unpack(order + form, file.read(wanted))

        order = {b"II": "<", b"MM": ">"}.get(file.read(2), "")
        version = unpack("H")[0] if order else None
        if version not in (42, 43):
            raise damaged(path, "it does not start as a TIFF does")
        count, word, inline = ("H", "I", 4) if version == 42 else ("Q", "Q", 8)
        file.seek(inline)
        seen: set[int] = set()
        while offset := unpack(word)[0]:
            file.seek(min(offset, size))
            (tags,) = unpack(count)
            if offset in seen or not 0 < tags <= _MAX_TAGS:
                raise damaged(path, "its list of pages is broken")
            seen.add(offset)
            check_page_count(path, len(seen))
            fields = unpack(f"HH{word}{word}" * tags)
            for kind, number, start in zip(fields[1::4], fields[2::4], fields[3::4], strict=True):
                length = number * value_bytes.get(kind, 0)
                if length > inline and start + length > size:
                    raise damaged(path, f"a tag of page {len(seen)} runs past its end")
    if not seen:
        raise damaged(path, "it has no pages")
    return len(seen)


def check_series(path: Path, series: Any) -> None:
    """Every plane that the header promises is there, with all of its bytes."""
    pages = list(series.pages)
    if None in pages:
        raise damaged(path, f"{pages.count(None)} of its {len(pages)} planes are missing")
    for page in pages:
        if not _is_whole(page):
            raise damaged(path, "some of its pixels are missing")
        check_claim(path, page.keyframe.chunks, page.keyframe.dtype, lazy=not page.keyframe.is_tiled)
    if sum(page.size for page in pages) != series.size:  # ImageJ may list one page for a run of planes
        start = series.dataoffset
        if start is None or len(pages) > 1 or start + series.nbytes > series.parent.filehandle.size:
            raise damaged(path, "it has fewer planes than its header says")


def _is_whole(page: Any) -> bool:
    key, starts, lengths = page.keyframe, page.dataoffsets, page.databytecounts
    if not len(starts) == len(lengths) >= math.prod(key.chunked):
        return False
    if key.compression == _UNCOMPRESSED and not key.is_subsampled:
        bits = key.bitspersample if isinstance(key.bitspersample, int) else min(key.bitspersample)
        if sum(lengths) * 8 < key.size * bits:
            return False
    end = page.parent.filehandle.size
    return all(0 < start < start + length <= end for start, length in zip(starts, lengths, strict=True))
