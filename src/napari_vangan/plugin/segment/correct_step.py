"""Step 4: the tools that mend the mask, with undo and redo."""

from functools import partial
from typing import TYPE_CHECKING

from napari_vangan.plugin.controls import Note
from napari_vangan.plugin.forms import Form, Row
from napari_vangan.plugin.segment.step import Step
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
        self.form = Form(self.title, Row(*tools, stretch=(3, 3, 3, 3, 2, 2, 3)), hint)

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
