"""Join, Cut, Delete and Next: from clicks and keys on the canvas to corrections."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QObject

from napari_vangan.errors import InputError
from napari_vangan.pipeline import Result
from napari_vangan.plugin import layers, placement
from napari_vangan.plugin.segment.session import Session
from napari_vangan.plugin.workers import Job, Runner
from napari_vangan.progress import Progress, Work

KEYS = {"join": "J", "cut": "C", "delete": "D", "next": "N", "accept": "A"}  # none is napari's on a mask
HINTS = {
    "join": "Click one end of the gap.",
    "cut": "Click where the vessel should part.",
    "delete": "Click a segment. With Shift, its whole network goes.",
    "point": "Click the centre of the Sholl profile.",
}
DRAG_PIXELS = 4  # a press that moves further turns or pans the view
ADDED_COLOUR, REMOVED_COLOUR = "#3dff7a", "#ff4d4d"
LEAST_VIEW = 60  # voxels across the canvas, when it shows a proposal


def proposing(snapshot: Callable[[], Result]) -> Work[list[Any]]:
    yield Progress("Looking for mistakes", 0)
    from napari_vangan import morphometry, proofreading

    result = snapshot()
    measurements = yield from (
        result.measuring() if result.voxel_size else morphometry.measuring(result.mask, 1)
    )
    evidence = (
        {}
        if result.probability is None
        else {"image": result.scan.image(), "probability": result.probability}
    )
    return (
        yield from proofreading.proposing(
            result.mask, measurements, corrections=result.corrections, **evidence
        )
    )


class Tools(QObject):
    def __init__(self, session: Session, runner: Runner, on_show: Callable[[], bool]) -> None:
        """The keys do nothing unless `on_show()`: with no widget, nothing would tell of a tool in hand."""
        super().__init__(session)
        self._on_show = on_show
        self._session, self._viewer, self._runner = session, session.viewer, runner
        self.tool: str | None = None
        self.proposal: Any = None  # the one on show
        self._proposals: list[Any] | None = None  # those still to come; None until they are worked out
        self._skipped: set[tuple[Any, ...]] = set()
        self._accepting = False
        self._image: Any = None
        self._first_end: np.ndarray | None = None
        self._take_point: Callable[[np.ndarray], object] | None = None
        session.adopted.connect(self._adopted)
        session.outdated.connect(self._drop_proposals)

    @property
    def hint(self) -> str:
        if self.proposal is not None:
            return self.proposal.text
        if self._first_end is not None:
            return "Now click the other end, or a vessel."
        return HINTS.get(self.tool or "", "")

    def choose(self, tool: str | None, take_point: Callable[[np.ndarray], object] | None = None) -> None:
        """Make clicks on the canvas use a tool, or none. `take_point` gets the click of the tool "point"."""
        callbacks, mask = self._viewer.mouse_drag_callbacks, self._session.mask_layer
        if tool is None and self.tool is None and self.proposal is None:
            return
        if self._pressed in callbacks:
            callbacks.remove(self._pressed)
        self.tool, self._take_point, self._first_end = None, take_point, None
        self._show_proposal(None)
        if mask is not None:
            mask.bind_key("Escape", None, overwrite=True)
            if tool is not None:
                self._take_keys()
                callbacks.append(self._pressed)
                self.tool = tool
        self._session.changed.emit()

    def toggle(self, tool: str) -> None:
        self.choose(None if tool == self.tool else tool)

    def mend(self, tool: str, *points: Any, network: bool = False) -> None:
        from napari_vangan import proofreading

        mask, result = self._ready()
        size = placement.voxel_size(self._session.layer)
        if tool == "join":
            if self._image is None and result.probability is not None:
                self._image = result.scan.image()  # slow for two bands, which it combines
            edit = proofreading.join(
                mask, points[0], points[1], size, image=self._image, probability=result.probability
            )
        elif tool == "cut":
            edit = proofreading.cut(mask, points[0], size)
        else:
            edit = proofreading.delete(mask, points[0], size, network=network)
        self._apply(edit)

    def delete_segment(self, measurements: Any, row: int, *, network: bool = False) -> None:
        from napari_vangan import proofreading

        segment = int(measurements.segments["segment"].iloc[row])
        self._apply(proofreading.delete_segment(self._ready()[0], measurements, segment, network=network))

    def next(self) -> None:
        """Go to the next likely mistake, and leave the one on show as it is."""
        if self.proposal is not None:
            self._skipped.add(_identity(self.proposal))
        self.choose(None)
        if self._proposals is None:
            work = proposing(self._session.snapshot())
            done = partial(self._proposed, self._session.version)
            self._runner.start(Job(work, done, needs=[self._session.layer, self._session.mask_layer]))
            return
        self._proposals = [each for each in self._proposals if _identity(each) not in self._skipped]
        if self._proposals:
            self._show_proposal(self._proposals.pop(0))
            self._take_keys()
        else:
            self._proposals = None
            self._skipped.clear()
            self._session.said.emit("No more likely mistakes were found.", "hint")
        self._session.changed.emit()

    def accept(self) -> None:
        if self.proposal is not None:
            self._accepting = True  # the other proposals hold good
            try:
                self._apply(self.proposal.edit)
            finally:
                self._accepting = False
            self.next()

    def _ready(self) -> tuple[np.ndarray, Result]:
        mask, result = self._session.mask_layer, self._session.latest
        if mask is None or result is None or self._session.staleness():
            raise InputError(self._session.staleness() or "There is no mask yet: press Segment first.")
        mask.take_script_edits()
        if mask.needs_sieving:
            mask.show(mask.settings, self._session.result.uncorrected)
        return np.asarray(mask.data).view(bool), result

    def _apply(self, edit: Any) -> None:
        if (history := self._session.history) is not None:
            history.correct(np.ravel_multi_index(edit.index, history.values.shape), edit.values)

    def _proposed(self, version: int, proposals: list[Any]) -> None:
        if version == self._session.version:
            self._proposals = proposals
            self.next()

    def _drop_proposals(self) -> None:
        if not self._accepting:
            self._proposals = None
            if self._session.mask_layer is None:
                self._image = None
            if self.proposal is not None or self._session.mask_layer is None:
                self.choose(None)

    def _show_proposal(self, proposal: Any) -> None:
        """Mark what would be added in green and what would go in red, and centre the view on it."""
        self.proposal, scan = proposal, self._session.layer
        layers.remove(self._viewer, scan, "proposal", "proposal ring", "first end")
        if proposal is not None:
            voxels, added = np.column_stack(proposal.edit.index), proposal.edit.values == 1
            colours = np.where(added, ADDED_COLOUR, REMOVED_COLOUR)
            style = {"size": 1.2, "canvas_size_limits": (2, 100), "opacity": 0.6}
            layer = layers.show_points(self._viewer, scan, "proposal", voxels, colours, **style)
            across = max(3 * proposal.extent, LEAST_VIEW)
            ring = {"size": across / 3, "border_width": 0.02, "canvas_size_limits": (2, 1000)}
            layers.show_points(
                self._viewer,
                scan,
                "proposal ring",
                [proposal.point],
                "white",
                **ring,
                face_color="transparent",
            )
            placement.look_at(self._viewer, layer, proposal.point, across)

    def _adopted(self) -> None:
        self._image = None
        if (mask := self._session.mask_layer) is not None:
            acts = {tool: partial(self.toggle, tool) for tool in ("join", "cut", "delete")}
            for name, act in (acts | {"next": self.next, "accept": self.accept}).items():
                mask.bind_key(KEYS[name], self._on_key(act), overwrite=True)
            mask.events.mode.connect(self._mode_changed)

    def _take_keys(self) -> None:
        """Keys go to the selected layer. Escape is borrowed from napari's polygon tool."""
        if (mask := self._session.mask_layer) is not None:
            self._viewer.layers.selection.active, mask.mode, mask.visible = mask, "pan_zoom", True
            mask.bind_key("Escape", self._on_key(partial(self.choose, None)), overwrite=True)

    def _on_key(self, act: Callable[[], object]) -> Callable[[Any], None]:
        return lambda _layer: self._attempt(act) if self._on_show() else None

    def _attempt(self, act: Callable[[], object]) -> None:
        try:
            act()
        except Exception as error:
            self._runner.failed.emit(error)

    def _mode_changed(self, event: Any) -> None:
        if event.mode != "pan_zoom" and self.tool is not None:
            self.choose(None)

    def _pressed(self, viewer: Any, event: Any) -> Iterator[None]:
        """napari runs this up to each `yield`: for the press, for every move, and for the release."""
        start, moved = np.array(event.pos), 0.0
        painting = getattr(viewer.layers.selection.active, "mode", "pan_zoom") != "pan_zoom"
        if event.button != 1 or painting:
            return
        yield
        while event.type == "mouse_move":
            moved = max(moved, float(np.linalg.norm(event.pos - start)))
            yield
        if moved <= DRAG_PIXELS:
            self._attempt(partial(self._clicked, event))

    def _clicked(self, event: Any) -> None:
        tool, first = self.tool, self._first_end
        if tool is None or (mask := self._session.mask_layer) is None:
            return
        if (voxel := placement.clicked_voxel(self._viewer, mask, event)) is None:
            raise InputError("There is no vessel there: click on the mask.")
        if (take := self._take_point) is not None:
            self.choose(None)
            take(voxel)
        elif tool != "join":
            self.mend(tool, voxel, network="Shift" in event.modifiers)
        elif first is None:
            self._first_end = voxel
            layers.show_points(self._viewer, self._session.layer, "first end", [voxel], ADDED_COLOUR)
            self._session.changed.emit()
        else:
            self.choose(tool)
            self.mend(tool, first, voxel)


def _identity(proposal: Any) -> tuple[Any, ...]:
    return proposal.kind, *np.rint(proposal.point).tolist()
