"""Step 4: the tools that mend the mask, with undo and redo, and teaching the model from them."""

from functools import partial
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QLineEdit

from napari_vangan.plugin.controls import Note
from napari_vangan.plugin.forms import Form, Row
from napari_vangan.plugin.segment.step import Step
from napari_vangan.plugin.segment.teacher import DEFAULT_NAME
from napari_vangan.plugin.segment.tools import KEYS

if TYPE_CHECKING:
    from napari_vangan.plugin.segment.widget import SegmentWidget
    from napari_vangan.plugin.segment.workspace import OpenScan

TIPS = {
    "join": "Close a gap: click its two ends, or an end and a vessel.",
    "cut": "Part a vessel, or two that only touch, with one click.",
    "delete": "Remove a segment with one click. With Shift, its whole network goes.",
    "next": "Go to the next likely gap, false contact or stray piece, and skip the one on show.",
    "accept": "Make the mend that is on show, and go to the next.",
}
HISTORY = {
    "undo": ("↶", "Undo the last correction (Ctrl+Z)."),
    "redo": ("↷", "Redo it (Ctrl+Shift+Z)."),
    "clear": ("Clear", "Remove all corrections. This can be undone too."),
}

TEACH_TIP = (
    "If the mask is wrong in the same way in many places, correct a few and press this.\n"
    "The model learns from the corrections on all open scans, in about half a minute."
)


class CorrectStep(Step):
    title = "Correct"

    def __init__(self, widget: "SegmentWidget") -> None:
        super().__init__(widget)
        self.buttons = {
            name: widget.action(name.capitalize(), f"{tip}\nKey: {KEYS[name]}", partial(self._use, name))
            for name, tip in TIPS.items()
        } | {name: widget.action(*words, partial(self._step, name)) for name, words in HISTORY.items()}
        for name in ("join", "cut", "delete"):
            self.buttons[name].setCheckable(True)
        self.hint = Note()
        tools = [button for name, button in self.buttons.items() if name != "accept"]
        hint = Row(self.hint, self.buttons["accept"], stretch=(1, 0))
        self.model_name = QLineEdit()
        self.model_name.setPlaceholderText(f"Name: {DEFAULT_NAME}")
        self.model_name.setToolTip("The taught model is listed under this name, here and in studies.")
        self.teach_button = widget.action("Teach", TEACH_TIP, self.teach)
        self.unteach_button = widget.action(
            "Undo teaching", "Go back to the model and the masks from before. Corrections stay.", self.unteach
        )
        self.teaching = Row(self.model_name, self.unteach_button, self.teach_button, stretch=(1, 0, 1))
        self.form = Form(self.title, Row(*tools, stretch=(3, 3, 3, 3, 2, 2, 3)), hint, self.teaching)

    def refresh(self, scan: "OpenScan | None") -> None:
        session = scan and scan.session
        history = session.history if session and session.mask_layer else None
        ready = bool(history and session and not session.staleness())
        proposal = scan.tools.proposal if scan else None
        for name in TIPS:
            self.buttons[name].setEnabled(ready and not self.widget.runner.busy)
            self.buttons[name].setChecked(bool(scan and scan.tools.tool == name))
        self.buttons["undo"].setEnabled(bool(history and history.can_undo))
        self.buttons["redo"].setEnabled(bool(history and history.can_redo))
        self.buttons["clear"].setEnabled(bool(history and not history.empty))
        self.buttons["accept"].setVisible(proposal is not None)
        self.buttons["next"].setText("Next" if proposal is None else "Skip")
        count = len(history.indices) if history else 0
        done = [f"{count:,} voxel{'s' * (count > 1)}"] * bool(count) + ["the skin"] * bool(
            history and history.skin
        )
        self.title = f"Correct  ({' and '.join(done)})" if done else "Correct"
        self.hint.say(scan.tools.hint if scan else "", "instruction")
        teacher, free = self.widget.workspace.teacher, not self.widget.runner.busy
        can_teach, can_undo = (bool(scan and ask(scan)) for ask in (teacher.can_teach, teacher.can_undo))
        self.teaching.visible = can_teach or can_undo
        self.teach_button.setEnabled(can_teach and free)
        self.unteach_button.setVisible(can_undo)
        self.unteach_button.setEnabled(free)

    def teach(self) -> None:
        self.widget.confirm()
        self.widget.chosen.jobs.device = self.widget.segment.device.value
        self.widget.workspace.teacher.teach(self.widget.chosen, self.model_name.text())

    def unteach(self) -> None:
        self.widget.workspace.teacher.undo()

    def _use(self, name: str) -> None:
        tools = self.widget.chosen.tools
        if name in ("next", "accept"):
            getattr(tools, name)()
        else:
            tools.toggle(name)

    def _step(self, name: str) -> None:
        if (mask := self.widget.chosen.session.mask_layer) is not None:
            mask.take_script_edits()
            getattr(mask.history, name)()
