"""The sample sheet: the subject, group and time of each scan."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from napari_vangan import io
from napari_vangan.errors import InputError
from napari_vangan.pipeline.voxel_sizes import MICRONS, UNIT, parse_voxel_size
from napari_vangan.study import labels
from napari_vangan.study.columns import IGNORED, SIZE_AXES, Column, assign_columns, is_heading_row
from napari_vangan.study.spreadsheets import Table, tables_in
from napari_vangan.study.wording import listed

BLANKS = ("", "-", "na", "n/a", "#n/a", "none")  # in an optional column
ONE_GROUP = "All subjects"  # the group of a sheet that has times and no groups

SheetSize = tuple[float | None, ...] | float  # µm. An axis that is None is left to the scan's file


@dataclass(frozen=True)
class Row:
    file: str
    subject: str
    group: str  # with a second factor, both levels: "KO, drug"
    voxel_size: SheetSize | None = None
    region: str | None = None
    time: str | None = None
    levels: tuple[str, ...] = ()  # of the two factors, where there are two
    size_as_typed: str = field(default="", compare=False)  # with any unit, where one cell gives it all


@dataclass(frozen=True)
class Sheet:
    rows: list[Row] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what was taken to mean the same, or to differ


def read_sheet(
    path: Path, columns: Mapping[str, str] | None = None, region_names: Sequence[str] = ()
) -> Sheet:
    """Read a sheet, or raise an `InputError` that names the row which is unclear.

    Parameters
    ----------
    path : Path
        A workbook or a text table.
    columns : mapping, optional
        Headings with their roles (`columns.ROLES`), in place of those that the headings suggest.
    region_names : sequence of str
        Names without suffix of the files that a region cell may refer to.
    """
    known = set(map(io.fold_name, region_names))

    def is_region(cell: str) -> bool:
        return io.fold_name(cell) in known or io.fold_name(cell).strip('"').endswith(
            io.SUFFIXES + io.REGION_SUFFIXES
        )

    table, start = _find_table(path, columns or {})
    return _read_table(path.name, table, start, columns or {}, is_region)


def headings_in(path: Path) -> list[str]:
    """The sheet's headings, so that the user can assign them although the sheet cannot be read yet."""
    table, start = _find_table(path, {})
    return [cell.strip() for cell in table[start] if cell.strip()]


def _find_table(path: Path, assigned: Mapping[str, str]) -> tuple[Table, int]:
    """A table and its row of headings. Where no heading is known, that is the first of the fullest rows."""
    tables = list(tables_in(path))
    rows = [(table, number) for table in tables for number in range(len(table))]
    if not rows:
        raise InputError(f"{path.name} has no row of headings: it needs the columns file, subject and group.")
    headed = (row for row in rows if is_heading_row(row[0][row[1]], assigned))
    return next(headed, None) or max(rows, key=lambda row: sum(map(bool, row[0][row[1]])))


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}", setting=error.setting) from None


def _read_table(
    name: str, table: Table, start: int, assigned: Mapping[str, str], is_region: Callable[[str], bool]
) -> Sheet:
    headings = [cell.strip() for cell in table[start]]
    body = {
        number + 1: [cell.strip() for cell in cells] + [""] * (len(headings) - len(cells))
        for number, cells in enumerate(table)
        if number > start and cells != table[start] and _is_data(cells)
    }
    by_column = [[cells[at] for cells in body.values()] for at in range(len(headings))]
    with _naming(name):
        if not body:
            raise InputError("it has headings but no scans: add a row for each scan.")
        columns = assign_columns(headings, by_column, assigned, is_region)
        required = _required_roles(columns, by_column, assigned)
    rows, used = [], []
    for number, cells in body.items():
        given = {column.role: cell for column, cell in zip(columns, cells, strict=False)}
        if not any(given[role] for role in required):
            continue
        with _naming(f"{name}, row {number}"):
            if any(cells[len(headings) :]):
                raise InputError(
                    "there are more cells than headings: put quotes round a cell that holds a comma."
                )
            if empty := [role for role in required if not given[role]]:
                raise InputError(f"the {empty[0]} is empty: fill it in, or delete the row.")
            rows.append(_row(given, columns))
        used.append(cells)
    rows, notes = _with_one_spelling(rows)
    for at, column in enumerate(columns):
        cages = [cells[at] for cells in used]
        if column.role == "cage" and _differs(rows, cages):
            rows = _with_cages(rows, column.heading, cages)
            notes.append(f"Subjects of one name that differ in {column.heading} are different individuals.")
        elif column.role == "cage":
            columns[at] = Column(column.heading, IGNORED)
    notes += _averaged_columns(rows, columns, used)
    unique: dict[str, Row] = {}
    for row in rows:
        if replace(unique.setdefault(io.fold_name(row.file), row), file=row.file) != row:
            raise InputError(f"{name}: {row.file} is listed twice, differently: keep one row.")
    return Sheet(list(unique.values()), [column for column in columns if column.heading], notes)


def _required_roles(columns: Sequence[Column], cells: Table, assigned: Mapping[str, str]) -> list[str]:
    """The roles that every row must fill. A sheet with times needs no group, unless it seems to have one."""
    roles = {column.role for column in columns}
    if missing := [role for role in ("file", "subject", "group") if role not in roles]:
        if missing != ["group"] or "time" not in roles:
            raise InputError(
                f"no column is the {missing[0]}: a sheet needs file, subject and group. "
                "Head them so, or say which they are.",
                setting="columns",
            )
        for column, own in zip(columns, cells, strict=True):
            is_undecided = column.role == IGNORED and io.fold_name(column.heading) not in map(
                io.fold_name, assigned
            )
            if is_undecided and 1 < len(set(own)) < len(own) / 2:
                raise InputError(
                    f"{column.heading!r} may be the group: say that it is, or ignore it.", setting="columns"
                )
    return [role for role in ("file", "subject", "group", "time") if role in roles]


def _is_data(cells: list[str]) -> bool:
    """Not for an empty row, or a lone cell that is not a file's name, such as a note under the table."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    return len(filled) > 1 or any(re.fullmatch(r"\S.*\.[a-zA-Z]{2,4}", cell) for cell in filled)


def _row(given: Mapping[str, str], columns: Sequence[Column]) -> Row:
    group = given.get("group", ONE_GROUP)
    size, as_typed = _voxel_size(given, columns)
    return Row(
        given["file"],
        given["subject"],
        group,
        size,
        None if given.get("region", "").casefold() in BLANKS else given["region"],
        given.get("time"),
        (group, given["factor"] or "none") if "factor" in given else (),
        as_typed,
    )


def _voxel_size(given: Mapping[str, str], columns: Sequence[Column]) -> tuple[SheetSize | None, str]:
    """A row's `voxel_size` and `size_as_typed`."""
    filled = [c for c in columns if c.role in SIZE_AXES and given[c.role].casefold() not in BLANKS]
    by_axis: dict[str, float] = {}
    for column in filled:
        text = _with_unit(given[column.role], column, given.get("unit", ""))
        size = parse_voxel_size(text)
        is_whole = not column.axes or (column.axes == "yx" and isinstance(size, tuple) and len(size) == 3)
        if is_whole and len(filled) == 1:
            return size, text
        axes = column.axes or "yx"  # one number beside a z step
        sizes = size if isinstance(size, tuple) else (size,) * len(axes)
        if len(sizes) != len(axes) or by_axis.keys() & set(axes):
            raise InputError(f"the voxel size {text!r} does not fit the headings: give z, y and x once.")
        by_axis |= zip(axes, sizes, strict=True)
    return tuple(map(by_axis.get, "zyx")) if by_axis else None, ""


def _with_unit(size: str, column: Column, unit_cell: str) -> str:
    """A voxel size's text with its unit, which its heading or the unit column may give."""
    unit = column.unit
    if unit_cell.casefold() not in BLANKS:
        named = UNIT.fullmatch(io.fold_name(unit_cell).partition("/")[0])
        if not named or MICRONS[unit or named[1]] != MICRONS[named[1]]:
            raise InputError(
                f"the unit {unit_cell!r} does not fit {column.heading!r}: give nm, µm or mm, once."
            )
        unit = named[1]
    return size if UNIT.search(size.casefold()) or not unit else f"{size} {unit}"


def _with_one_spelling(rows: Sequence[Row]) -> tuple[list[Row], list[str]]:
    subjects = labels.first_spellings(row.subject for row in rows)
    times = labels.time_spellings([row.time for row in rows if row.time])
    levels = [row.levels or (row.group,) for row in rows]
    factors = [labels.first_spellings(column) for column in zip(*levels, strict=True)]
    merged = []
    for row, written in zip(rows, levels, strict=True):
        own = tuple(factor[level] for factor, level in zip(factors, written, strict=True))
        merged.append(
            replace(
                row,
                subject=subjects[row.subject],
                group=", ".join(own),
                time=row.time and times[row.time],
                levels=own if row.levels else (),
            )
        )
    same = [f"{a} as {b}" for spelt in (subjects, *factors, times) for a, b in spelt.items() if a != b]
    return merged, [f"Read as the same: {listed(same)}."] if same else []


def _differs(rows: Sequence[Row], cells: Sequence[str]) -> bool:
    """Whether scans that would be averaged together differ in a column."""
    visits = [(row.group, row.subject, row.time) for row in rows]
    found = {(visit, labels.label_key(cell)) for visit, cell in zip(visits, cells, strict=True) if cell}
    return len(found) > len({visit for visit, _ in found})


def _with_cages(rows: Sequence[Row], heading: str, cages: Sequence[str]) -> list[Row]:
    """Ear marks start again in each cage, so the cage becomes part of each name."""
    if not all(cages):
        raise InputError(f"{heading} tells subjects of one name apart: fill it in for every scan.")
    spelt = labels.first_spellings(cages)
    return [
        replace(row, subject=f"{spelt[cage]}/{row.subject}") for row, cage in zip(rows, cages, strict=True)
    ]


def _averaged_columns(rows: Sequence[Row], columns: Sequence[Column], cells: Table) -> list[str]:
    ignored = [
        column.heading
        for at, column in enumerate(columns)
        if column.role == IGNORED and column.heading and _differs(rows, [own[at] for own in cells])
    ]
    return [f"A subject's scans are averaged although they differ in {listed(ignored)}."] if ignored else []
