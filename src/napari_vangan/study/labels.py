"""The names in a sheet's cells: which spellings mean the same, and the order of time points."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from natsort import natsorted

from napari_vangan.io import fold_name

_ALLELES = re.compile(
    r"\b([a-z]+)/\1\b|^([a-z])\2$"
)  # as in Ob/ob and Aa, where a capital is the dominant one
_FIRST_VISIT = re.compile(r"(base ?line|bl|pre|before)\b")
_COUNT = re.compile(r"([^\d]*?)((?<![^\s])-)?(\d+(?:[.,]\d+)?)([^\d]*)")
_DAYS = {
    "mins?|minutes?": 1 / 1440,
    "h|hrs?|hours?": 1 / 24,
    "d|days?": 1,
    "w|wks?|weeks?": 7,
    "m|mo|months?": 30,
}


def label_key(text: str) -> str:
    """What is left of a name without letter case, leading zeros, or the gap between a word and a number."""
    key = fold_name(text)
    if _ALLELES.search(key):
        key = " ".join(unicodedata.normalize("NFKC", text).split())
    key = re.sub(r"(?<=[^\W\d_])[ _](?=\d)|(?<=\d)[ _](?=[^\W\d_])", "", key)
    return re.sub(r"(?<![\d.,])0+(?=\d)", "", key)


def first_spellings(texts: Iterable[str]) -> dict[str, str]:
    """Each text, with the first of the texts that means the same."""
    first: dict[str, str] = {}
    return {text: first.setdefault(label_key(text), text) for text in texts}


def time_values(times: Sequence[str]) -> dict[str, float]:
    """The number in each time point that has just one. Where units differ, all are given in days."""
    numbers, units = {}, {}
    for time in times:
        if found := _COUNT.fullmatch(fold_name(time)):
            numbers[time] = float((found[2] or "") + found[3].replace(",", "."))
            words = re.findall("[a-z]+", f"{found[1]} {found[4]}")
            units[time] = next((n for unit, n in _DAYS.items() for w in words if re.fullmatch(unit, w)), None)
    if len(set(units.values()) - {None}) > 1:
        return {time: number * (units[time] or 1) for time, number in numbers.items()}
    return numbers


def time_spellings(times: Sequence[str]) -> dict[str, str]:
    """As `first_spellings`, for time points: "7", "D7" and "day 7" are one, but not "day 7 pre"."""
    values = time_values(times)
    first: dict[object, str] = {}

    def key(time: str) -> object:
        words = re.findall("[a-z]+", fold_name(time))
        is_plain = time in values and all(re.fullmatch("|".join(_DAYS), word) for word in words)
        return values[time] if is_plain else label_key(time)

    return {time: first.setdefault(key(time), time) for time in times}


def in_time_order(times: Iterable[str]) -> list[str]:
    """A baseline, then numbered times or dates by their numbers, then the others in the order given."""
    times = list(dict.fromkeys(times))
    values = time_values(times)
    dates = natsorted(time for time in times if re.match(r"\d{4}-\d\d-\d\d", time))
    values |= {date: place for place, date in enumerate(dates)}
    return sorted(
        times,
        key=lambda time: (not _FIRST_VISIT.match(fold_name(time)), time not in values, values.get(time, 0)),
    )
