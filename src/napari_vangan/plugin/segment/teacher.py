"""The Teach button's work: a model learns from the corrections on the open scans, and segments them again."""

from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QObject

from napari_vangan.errors import InputError
from napari_vangan.models import catalog
from napari_vangan.pipeline import Result
from napari_vangan.pipeline.store import safe_stem
from napari_vangan.plugin import layers, placement
from napari_vangan.plugin.segment.session import Session
from napari_vangan.plugin.segment.work import analyzing, previewing
from napari_vangan.plugin.workers import Job, Runner
from napari_vangan.progress import Progress, Work, subprogress
from napari_vangan.settings import Settings
from napari_vangan.training.reports import remarks
from napari_vangan.training.teaching import Example, teaching

if TYPE_CHECKING:
    from napari_vangan.plugin.segment.workspace import OpenScan

DEFAULT_NAME = "Taught"
SECONDS = 20.0
ROUNDS = 3  # that can be undone. Each holds the earlier probabilities in memory


@dataclass(frozen=True, eq=False)
class _Before:
    """A scan as it was when Teach was pressed."""

    session: Session
    result: Result
    voxels: Any


@dataclass(frozen=True, eq=False)
class _Round:
    model: Path
    scans: list[_Before]


class Teacher(QObject):
    def __init__(self, parent: QObject, runner: Runner, scans: Collection["OpenScan"]) -> None:
        """`scans` is a live view of those that are open."""
        super().__init__(parent)
        self._runner, self._scans = runner, scans
        self._rounds: deque[_Round] = deque(maxlen=ROUNDS)

    def can_teach(self, chosen: "OpenScan") -> bool:
        return any(each.history and each.history.indices.size for each in self._alike(chosen))

    def can_undo(self, chosen: "OpenScan") -> bool:
        return bool(self._rounds) and chosen.session.settings.model == str(self._rounds[-1].model)

    def teach(self, chosen: "OpenScan", name: str) -> None:
        """Start from the chosen scan's model. Every open scan of its kind then uses the new one."""
        session = chosen.session
        scans = [_Before(each, each.result, each.voxels()) for each in self._alike(chosen)]
        if not scans:
            raise InputError("There is no mask to teach from: press Segment first.")
        box = None
        with suppress(InputError):  # a scan that is out of view needs no first answer
            box = placement.visible_box(session.viewer, session.layer, slab=False)
        notes: list[str] = []
        hide = partial(layers.remove, session.viewer, session.layer, "preview")

        def show(detail: Any) -> None:
            notes.extend(remarks(detail))
            if isinstance(detail, _Draft):
                layers.show_probabilities(
                    session.viewer, session.layer, "preview", detail.probability
                ).refresh()

        def done(outcome: tuple[Path, list[tuple[Result, str]]]) -> None:
            hide()
            self._adopt(scans, *outcome, notes)

        work = _teaching([scan.result for scan in scans], _unused_folder(name), box, chosen.jobs.device)
        self._runner.start(Job(work, done, show, hide, [scan.session.layer for scan in scans]))

    def undo(self) -> None:
        last = self._rounds.pop()
        catalog.forget(last.model)
        for scan in last.scans:
            session, earlier = scan.session, scan.result.settings
            if session.settings.model == str(last.model):
                session.choose(model=earlier.model, threshold=earlier.threshold)
                if session.latest and session.has_voxels(scan.voxels):
                    key = session.recovery.stem if session.recovery else None
                    session.adopt(scan.result, scan.voxels, key)
        last.scans[0].session.said.emit(f"{last.model.parent.name} is undone. Your corrections stay.", "hint")

    def forget(self, session: Session) -> None:
        """Let go of a closed scan's arrays."""
        for each in self._rounds:
            each.scans[:] = [scan for scan in each.scans if scan.session is not session]
        self._rounds = deque((each for each in self._rounds if each.scans), maxlen=ROUNDS)

    def _alike(self, chosen: "OpenScan") -> list[Session]:
        """The chosen scan, and then the others with as many axes, that show a model's up-to-date mask."""

        def axes(scan: "OpenScan") -> int:
            result = scan.session.latest
            if result is None or result.segmentation is None or not result.scan_found:
                return 0
            # A study's scans must all keep the study's model.
            return 0 if scan.review_controls or scan.session.staleness() else len(result.scan.shape)

        others = [scan for scan in self._scans if scan is not chosen and axes(scan) == axes(chosen)]
        return [scan.session for scan in (chosen, *others)] if axes(chosen) else []

    def _adopt(
        self, scans: list[_Before], model: Path, results: Sequence[tuple[Result, str]], notes: list[str]
    ) -> None:
        self._rounds.append(_Round(model, scans))
        for scan, (result, key) in zip(scans, results, strict=True):
            scan.session.choose(model=str(model), threshold=Settings.threshold)
            scan.session.adopt(result, scan.voxels, key)
        which = "This scan now uses" if len(scans) == 1 else f"{len(scans)} open scans now use"
        news = (
            f"{which} the model {model.parent.name}. Correct more and teach again, or choose it in a study."
        )
        scans[0].session.said.emit(" ".join(notes) or news, "hint")


def _unused_folder(name: str) -> Path:
    """Each round has a model of its own, so that results and studies that name an earlier one stay true."""
    stem = safe_stem(name.strip() or DEFAULT_NAME, 60)
    folders = (catalog.home() / "models" / (f"{stem} {n}" if n > 1 else stem) for n in count(1))
    return next(folder for folder in folders if not (folder / catalog.FILE_NAME).exists())


@dataclass(frozen=True, eq=False)
class _Draft:
    probability: Any  # in the part that is in view


def _teaching(
    results: Sequence[Result], out: Path, box: Any, device: str | None
) -> Work[tuple[Path, list[tuple[Result, str]]]]:
    """The new model, and each scan's new result with its fingerprint."""
    # What was found about each scan is given, which saves finding it again.
    examples = [
        Example(
            each.scan,
            each.corrections,
            replace(each.settings, **_found(each), model=results[0].settings.model),
        )
        for each in results
    ]

    def drafting(model: Path) -> Work[None]:
        settings = replace(examples[0].settings, model=str(model))
        found = yield from previewing(lambda: results[0].scan, settings, box, device, draft=True)
        yield Progress("Learning", 0, _Draft(found))

    work = teaching(examples, out, seconds=SECONDS, device=device, show_draft=drafting if box else None)
    model, again = (yield from subprogress(work, 0, 0.8)), []
    try:
        for index, result in enumerate(results):
            settings = replace(result.settings, model=str(model), threshold=Settings.threshold)
            segmenting = analyzing(
                partial(getattr, result, "scan"), settings, name=result.name, device=device
            )
            start, stop = (0.8 + 0.2 * at / len(results) for at in (index, index + 1))
            again.append((yield from subprogress(segmenting, start, stop)))
    except BaseException:  # a cancel too
        catalog.forget(model)
        raise
    return model, again


def _found(result: Result) -> dict[str, Any]:
    return asdict(result.acquisition) if result.acquisition else {}
