"""The user's decisions about a study's scans. Corrections are saved with each scan's own results."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from napari_vangan import io
from napari_vangan.errors import InputError

FILE_NAME = "review.json"
ACCEPTED, EXCLUDED = "accepted", "excluded"


@dataclass(frozen=True)
class Decision:
    verdict: str  # ACCEPTED or EXCLUDED
    reason: str = ""


def read_decisions(out: Path) -> dict[str, Decision]:
    """The decisions saved in a study's results folder, by each scan's `file` in summary.csv."""
    path = Path(out) / FILE_NAME
    if not path.exists():
        return {}
    try:
        return {file: Decision(**fields) for file, fields in json.loads(path.read_bytes())["scans"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"Cannot read the review in {path}: restore it, or delete it to start again."
        ) from error


def excluded_files(out: Path) -> set[str]:
    return {file for file, decision in read_decisions(out).items() if decision.verdict == EXCLUDED}


def decide(out: Path | str, file: str, verdict: str | None, reason: str = "") -> None:
    """Accept or exclude a scan. The next run of the study takes it into the report.

    Parameters
    ----------
    out : path
        The study's results folder.
    file : str
        The scan, as in the `file` column of summary.csv.
    verdict : {"accepted", "excluded", None}
        None takes a decision back.
    reason : str
        Why the scan is excluded. The report gives it.
    """
    if verdict not in (ACCEPTED, EXCLUDED, None):
        raise InputError(f"Unknown verdict {verdict!r}: choose {ACCEPTED} or {EXCLUDED}.")
    if verdict == EXCLUDED and not reason.strip():
        raise InputError("Say why the scan is excluded: the report gives the reason.")
    decisions = {name: asdict(made) for name, made in read_decisions(Path(out)).items() if name != file}
    if verdict:
        decisions[file] = asdict(Decision(verdict, " ".join(reason.split())))
    io.write_text(Path(out) / FILE_NAME, json.dumps({"format": 1, "scans": decisions}, indent=2) + "\n")
