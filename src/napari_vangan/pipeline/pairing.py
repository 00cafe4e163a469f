"""Finding the label or the region that belongs to a scan, by name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.io.names import REGION_SUFFIXES, is_hidden


def folded(text: str) -> str:
    """`text` without the differences that a reader would not notice, or not mean."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def listing(folder: Path) -> list[Path]:
    """The images and Fiji regions in a folder."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot open the folder {folder} ({error.strerror}): check its name.") from error
    return [p for p in paths if p.name.lower().endswith(io.SUFFIXES + REGION_SUFFIXES) and not is_hidden(p)]


class Companions:
    """Files called NAME, or NAME and one of `words`, such as mouse1_roi.zip."""

    def __init__(self, paths: Iterable[Path], words: Sequence[str]) -> None:
        self.by_name: dict[str, set[Path]] = defaultdict(set)
        for path in paths:
            name = folded(io.scan_name(path))
            for key in (name, re.sub(rf"[-_. ]({'|'.join(words)})$", "", name)):
                self.by_name[key].add(path)

    def of(self, name: str, scan: Path) -> Path | None:
        found = sorted(
            path for path in self.by_name.get(folded(name), ()) if path.resolve() != scan.resolve()
        )
        if len(found) > 1:
            raise InputError(f"Both {found[0].name} and {found[1].name} go with {name}: keep one of them.")
        return found[0] if found else None
