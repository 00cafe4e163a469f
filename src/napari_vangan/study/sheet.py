"""The sample sheet: which subject and group each scan belongs to."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from napari_vangan.errors import InputError
from napari_vangan.pipeline.pairing import folded
from napari_vangan.pipeline.typed import MICRONS, UNIT, parse_voxel_size
from napari_vangan.settings import VoxelSize
from napari_vangan.study.tables import Table, tables_in

HEADINGS = {  # a column's own name is preferred to the other words for it
    "file": ("file", "scan", "image", "path"),
    "subject": ("subject", "animal", "mouse", "patient", "participant"),
    "group": ("group", "condition", "treatment", "cohort"),
    "region": ("region", "roi"),
}
REQUIRED = ("file", "subject", "group")
BLANKS = ("", "-", "na", "n/a", "#n/a", "none")  # in an optional column


@dataclass(frozen=True)
class Row:
    file: str
    subject: str
    group: str
    voxel_size: VoxelSize | float | None = None
    region: str | None = None


@dataclass(frozen=True)
class SizeColumn:
    index: int
    axes: str  # those named in the heading, in its order
    unit: float  # µm


def read_sheet(path: Path) -> list[Row]:
    for table in tables_in(path):
        for number, heading in enumerate(table):
            if all(_candidates(heading, column) for column in REQUIRED):
                return _rows(path.name, table, number)
    raise InputError(f"{path.name} has no row of headings: it needs the columns file, subject and group.")


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(heading))


def _candidates(heading: list[str], column: str) -> list[int]:
    names = ["".join(_words(cell)) for cell in heading]
    for words in ((column,), HEADINGS[column]):
        pattern = f"({'|'.join(words)})(s|id|name|file|path|no|number)?"
        if found := [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]:
            return [index for index in found if names[index] == column] or found
    return []


def _size_columns(heading: list[str]) -> list[SizeColumn]:
    columns = []
    for index, cell in enumerate(heading):
        text = " ".join(_words(cell))
        rest = UNIT.sub("", text).replace(" ", "")
        if not re.match("voxel|pixel|spacing|d?[xyz]+(voxel|pixel|spacing|step|size|$)", rest):
            continue
        axes = re.sub("voxel|pixel|spacing|step|sizes?|dimensions?|in|^d", "", rest)
        axes = re.sub("^(.)x(.)x(.)$", r"\1\2\3", axes.replace("lateral", "yx").replace("axial", "z"))
        if set(axes) - set("zyx"):
            raise InputError(
                f"the heading {cell!r} is unclear: call it voxel size, or voxel z, voxel y, voxel x."
            )
        unit = UNIT.search(text)
        columns.append(SizeColumn(index, axes, MICRONS[unit[1]] if unit else 1))
    return columns


def _voxel_size(cells: list[str], columns: list[SizeColumn]) -> VoxelSize | float | None:
    filled = [column for column in columns if cells[column.index].casefold() not in BLANKS]
    by_axis: list[tuple[str, float]] = []
    for column in filled:
        size = parse_voxel_size(cells[column.index], column.unit)
        if not column.axes and len(filled) == 1:
            return size
        sizes = size if isinstance(size, tuple) else (size,) * len(column.axes)
        if not column.axes or len(sizes) != len(column.axes):
            raise InputError(
                f"the voxel size {cells[column.index]!r} does not fit the headings: give z, y and x once."
            )
        by_axis += zip(column.axes, sizes, strict=True)
    if by_axis and sorted(axis for axis, _ in by_axis) not in (list("xyz"), list("xy")):
        raise InputError("the voxel size is incomplete: give z, y and x once each, or none of them.")
    return tuple(size for _, size in sorted(by_axis, reverse=True)) or None


def _rows(name: str, table: Table, start: int) -> list[Row]:
    heading, number = table[start], start
    rows: dict[str, Row] = {}
    spellings: dict[tuple[str, str], str] = {}
    try:
        found = {column: _candidates(heading, column) for column in HEADINGS}
        if twice := [column for column, indices in found.items() if len(indices) > 1]:
            raise InputError(f"two columns could be the {twice[0]}: head just one of them {twice[0]}.")
        sizes = _size_columns(heading)
        for number in range(start + 1, len(table)):
            cells = [cell.strip() for cell in table[number]] + [""] * len(heading)
            given = {column: cells[indices[0]] for column, indices in found.items() if indices}
            if not any(given.values()) or table[number] == heading or _is_remark(cells, given):
                continue
            if any(cells[len(heading) :]):
                raise InputError(
                    "there are more cells than headings: put quotes round a cell that holds a comma."
                )
            if empty := [column for column in REQUIRED if not given[column]]:
                raise InputError(f"the {empty[0]} is empty: fill it in, or delete the row.")
            subject, group = (
                spellings.setdefault((column, folded(given[column])), given[column])
                for column in REQUIRED[1:]
            )
            region = None if given.get("region", "").casefold() in BLANKS else given["region"]
            row = Row(given["file"], subject, group, _voxel_size(cells, sizes), region)
            if replace(rows.setdefault(folded(row.file), row), file=row.file) != row:
                raise InputError(f"{row.file} is listed twice, differently: keep one row.")
    except InputError as error:
        raise InputError(f"{name}, row {number + 1}: {error}") from None
    if not rows:
        raise InputError(f"{name} has headings but no scans: add a row for each scan.")
    return list(rows.values())


def _is_remark(cells: list[str], given: dict[str, str]) -> bool:
    """Whether a row is one lone cell that is not a file's name, such as a note under the table."""
    lone = len(list(filter(None, cells))) == 1
    return lone and not re.fullmatch(r".+\.[a-zA-Z]{2,4}", given["file"])
