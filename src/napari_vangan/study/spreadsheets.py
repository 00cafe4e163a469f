"""The cells of a CSV file or a workbook, as text."""

import csv
from collections.abc import Iterator
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

from napari_vangan.errors import InputError

MAX_BYTES = 10_000_000

Table = list[list[str]]


def tables_in(path: Path) -> Iterator[Table]:
    """Each way in which the file may hold a table: its worksheets, or its text cut at each separator."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over {MAX_BYTES // 10**6} MB: choose the sample sheet instead.")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            yield from _worksheets(path)
            return
        from charset_normalizer import from_path

        text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
        if text is None or path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise ValueError("not text")
        for separator in ",;\t|":
            yield list(
                csv.reader(StringIO(str(text), newline=None), delimiter=separator, skipinitialspace=True)
            )
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot open the sample sheet {path} ({error.strerror}): check its name."
        ) from error
    except Exception as error:  # a damaged workbook fails in many ways
        raise InputError(f"Cannot read {path.name} as a table: save it as .xlsx or as CSV UTF-8.") from error


def _worksheets(path: Path) -> Iterator[Table]:
    from openpyxl import load_workbook

    # Only the streaming mode skips the emptiness before a stray cell, and only the other sees merged cells.
    content = path.read_bytes()
    book, stream = (load_workbook(BytesIO(content), read_only=on, data_only=True) for on in (False, True))
    for sheet in sorted(
        book.worksheets, key=lambda sheet: (sheet.sheet_state != "visible", sheet != book.active)
    ):
        table = _filled_part(stream[sheet.title])
        for merged in sheet.merged_cells.ranges:  # a group is often written once beside all its scans
            column = slice(merged.min_col - 1, merged.min_col)
            for row in table[merged.min_row : merged.max_row]:
                row[column] = table[merged.min_row - 1][column]
        yield table


def _filled_part(sheet: Any) -> Table:
    """From A1 to the last row and column that hold a value."""
    sheet.reset_dimensions()
    cells = {
        (row, column): str(value).removesuffix(" 00:00:00")  # a date comes with a time of day
        for row, values in enumerate(sheet.values)
        for column, value in enumerate(values)
        if value is not None
    }
    rows, columns = (range(1 + max((at[axis] for at in cells), default=-1)) for axis in (0, 1))
    return [[cells.get((row, column), "") for column in columns] for row in rows]
