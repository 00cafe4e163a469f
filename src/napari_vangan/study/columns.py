"""What each column of a sample sheet means: as the user assigns it, or else as its heading says."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from napari_vangan.errors import InputError
from napari_vangan.io import fold_name
from napari_vangan.pipeline.voxel_sizes import UNIT
from napari_vangan.study.labels import label_key

IGNORED = "ignore"
SIZE_AXES = {"voxel size": "", "pixel size": "yx", "voxel z": "z", "voxel y": "y", "voxel x": "x"}
ROLES = ("file", "subject", "group", "factor", "time", "cage", "region", *SIZE_AXES, "unit", IGNORED)
SEVERAL = ("cage", IGNORED)  # roles that more than one column may have

# Patterns for a heading without its spaces and punctuation. A role's own name is preferred to them.
_FACTORS = "condition|treatment|genotype"
HEADINGS = {
    "file": "file|scan|image|path",
    "subject": "subject|animal|mouse|patient|participant",
    "group": f"(experimental|study|{_FACTORS})?group|{_FACTORS}|cohort",
    "factor": f"(second)?factor2?|({_FACTORS})(group)?",
    "time": r"(study|imaging)?(time(point)?|hour|day|week|month|visit)s?"
    r"(h|d|min|(hour|day|week|month)s?|(post|after|since)\w+)?",
    "cage": "cage|litter|sex",
    "region": "region|roi",
    "unit": "(voxel|pixel)?(size)?unit",
}
_CLOCK_TIME = re.compile(r"\d:\d\d")


@dataclass(frozen=True)
class Column:
    heading: str
    role: str  # one of ROLES
    axes: str = ""  # of a voxel size, in the order in which its cells give them; "" for all
    unit: str = ""  # that a voxel size's heading names


def is_heading_row(cells: Sequence[str], assigned: Mapping[str, str]) -> bool:
    """Whether a row heads a table: it has a file column, and another that says whose scan it is."""
    given = {role for cell in cells if (role := _assigned_role(cell, assigned))}
    roles = given | {role for role in HEADINGS for cell in cells if _is_headed(cell, role)}
    return "file" in roles and bool(roles & {"subject", "group", "time"})


def assign_columns(
    headings: Sequence[str],
    cells: Sequence[Sequence[str]],
    assigned: Mapping[str, str],
    is_region: Callable[[str], bool],
) -> list[Column]:
    """A role for each heading. `cells` holds each column's cells, and `assigned` the user's own roles."""
    if unknown := [name for name in assigned if fold_name(name) not in map(fold_name, headings)]:
        raise InputError(
            f"no column is headed {unknown[0]!r}: choose among {_listed(headings)}.", setting="columns"
        )
    roles = {at: role for at, name in enumerate(headings) if (role := _assigned_role(name, assigned))}
    for role in HEADINGS:
        if role in roles.values() and role not in SEVERAL:
            continue
        found = [
            at
            for at, name in enumerate(headings)
            if at not in roles and _is_headed(name, role) and _cells_fit(role, cells[at], is_region)
        ]
        if role == "factor":  # one that only restates the group is no second factor
            groups = [cells[at] for at in roles if roles[at] == "group"]
            found = [at for at in found if groups and not _decides(groups[0], cells[at])]
        roles |= dict.fromkeys(found if role in SEVERAL else _best(role, found, headings, cells), role)

    columns = [_column(name, roles.get(at), cells[at]) for at, name in enumerate(headings)]
    if not any(column.role in SIZE_AXES for column in columns):
        columns = [Column(c.heading, IGNORED) if c.role == "unit" else c for c in columns]
    for role in set(ROLES) - set(SEVERAL):
        if len(twins := [column.heading for column in columns if column.role == role]) > 1:
            raise _ambiguous(role, twins)
    return columns


def _assigned_role(heading: str, assigned: Mapping[str, str]) -> str | None:
    role = next((role for name, role in assigned.items() if fold_name(name) == fold_name(heading)), None)
    if role is not None and (role := fold_name(re.sub("[_-]", " ", role))) not in ROLES:
        raise InputError(f"A column cannot be {role!r}: choose among {', '.join(ROLES)}.", setting="columns")
    return role


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold_name(heading))


def _is_headed(heading: str, role: str, pattern: str | None = None) -> bool:
    ending = "(s|id|name|file|path|no|number|code){0,2}"
    return bool(re.fullmatch(f"({pattern or HEADINGS[role]}){ending}", "".join(_words(heading))))


def _cells_fit(role: str, cells: Sequence[str], is_region: Callable[[str], bool]) -> bool:
    """These headings have other uses: a body site, the time of day, the unit of a dose."""
    if role == "region":
        return any(map(is_region, cells))
    if role == "time":
        return any(cells) and not any(map(_CLOCK_TIME.search, cells))
    return role != "unit" or any(UNIT.fullmatch(fold_name(cell).partition("/")[0]) for cell in cells)


def _decides(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether rows that agree in the first column always agree in the second."""
    pairs = {(label_key(a), label_key(b)) for a, b in zip(first, second, strict=True)}
    return len(pairs) == len({a for a, _ in pairs})


def _best(role: str, found: list[int], headings: Sequence[str], cells: Sequence[Sequence[str]]) -> list[int]:
    """The one column, or none, that has `role` among those that could."""
    if role != "time":
        exact = [at for at in found if _words(headings[at]) == [role]]
        found = exact or [at for at in found if _is_headed(headings[at], role, role)] or found
    if role == "group" and len({fold_name(headings[at]) for at in found}) == len(found):
        found = sorted(found, key=lambda at: _is_headed(headings[at], role, "cohort"))[
            :1
        ]  # the next is a factor
    if any(
        not (_decides(cells[at], cells[found[0]]) and _decides(cells[found[0]], cells[at])) for at in found
    ):
        raise _ambiguous(role, [headings[at] for at in found])
    return found[:1] if role in ("time", "factor") else found


def _ambiguous(role: str, headings: Sequence[str]) -> InputError:
    return InputError(
        f"two columns could be the {role}, {_listed(headings)}: say which it is.", setting="columns"
    )


def _listed(headings: Sequence[str]) -> str:
    return ", ".join(repr(heading) for heading in headings if heading)


def _column(heading: str, role: str | None, cells: Sequence[str]) -> Column:
    text = " ".join(_words(re.sub(r"(?i)(/|\bper\b)\s*(px|pix|pixel|voxel)\b", "", heading)))
    unit, axes = UNIT.search(text), _axes_in(UNIT.sub("", text).replace(" ", ""))
    if role is None:
        by_axes = {"".join(sorted(axes)): role for role, axes in SIZE_AXES.items()}
        role = IGNORED if axes is None or not any(cells) else by_axes.get("".join(sorted(axes)), "voxel size")
    if role not in SIZE_AXES:
        return Column(heading, role)
    if not unit and re.search(r"\b(cm|m|inch|inches)\b", text):
        raise InputError(f"the unit in the heading {heading!r} is unclear: give sizes in nm, µm or mm.")
    says_order = axes and len(axes) == (len(SIZE_AXES[role]) or 3)
    return Column(heading, role, axes if axes and says_order else SIZE_AXES[role], unit[1] if unit else "")


def _axes_in(heading: str) -> str | None:
    """The axes whose voxel size a heading names: "" for all of them, or None if it is not a voxel size.

    A bare X, Y or Z may be a stage position, and "pixel dimensions" a count of pixels, so neither is one.
    """
    heading = re.sub("(in)?(cm|inch|inches)?$", "", heading)
    for word, axes in (("lateral", "yx"), ("axial", "z"), ("width", "x"), ("height", "y"), ("depth", "z")):
        heading = heading.replace(word, axes)
    heading = re.sub("slice(?=thickness|spacing)", "z", heading).replace("zthickness", "zstep")
    axes = re.sub("voxel|pixel|spacing|step|sizes?|(?<=voxel)dimensions?|^d(?=[zyx]$)", "", heading)
    if set(axes) - set("zyx") or not re.search("voxel|pixel(size|[zyx])|spacing|[zyx]step|^d[zyx]$", heading):
        return None
    axes = re.sub("^(.)x(.)x(.)$", r"\1\2\3", axes)  # "x × y × z" typed with the letter x
    return axes or ("yx" if "pixel" in heading else "")
