"""What every widget has: a scrolling form over a message, progress with Cancel, and the main buttons."""

import logging
from collections.abc import Callable
from typing import Any

from napari.utils.theme import get_theme
from napari.viewer import ViewerModel
from qtpy.QtCore import QEvent, QObject, QSize, Qt, Signal
from qtpy.QtWidgets import QProgressBar, QPushButton, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from napari_vangan.errors import InputError
from napari_vangan.plugin.controls import Note, button
from napari_vangan.plugin.forms import Part, Row, native
from napari_vangan.plugin.napari_private import unwrapped
from napari_vangan.plugin.workers import Runner
from napari_vangan.progress import Progress

logger = logging.getLogger(__name__)

DLL_INIT_FAILED = 1114  # a Windows error code

STYLE = """
QPushButton[main="true"]:enabled {{ background-color: {accent}; font-weight: bold; }}
QPushButton[main="true"]:hover {{ background-color: {hover}; }}
QLabel#heading {{ font-weight: bold; border-bottom: 1px solid {rule}; padding-top: 2px; }}
QLabel[objectName="magicgui.QLabel"] {{ min-width: {label_width}px; }}
QLabel#inside {{ color: {hint}; background: none; padding: 0; }}
QLineEdit {{ min-height: 16px; }}
QComboBox {{ padding: 3px 0 3px 6px; }}
QComboBox::drop-down {{ width: 20px; }}
QCollapsible > QPushButton, QCollapsible > QPushButton:checked {{ background: none; padding-left: 0; }}
QLineEdit, Log {{ background-color: {well}; border: 1px solid {rule}; border-radius: 2px; }}
QProgressBar::chunk {{ background-color: {accent}; }}
Note[tone="good"] {{ color: {good}; }}
QPushButton:checked {{ background-color: {accent}; }}
Note[tone="hint"] {{ color: {hint}; }}
Note[tone="warning"] {{ color: {warning}; }}
Note[tone="error"] {{ color: {error}; }}
"""
TONES = {
    "dark": {"good": "#6fdc8c", "hint": "#a9b0bb", "warning": "#f0c040", "error": "#ff8f87"},
    "light": {"good": "#146c2e", "hint": "#585a60", "warning": "#855400", "error": "#b3141e"},
}


class Panel(QWidget):
    dismissed = Signal()  # its dock was closed

    def __init__(self, viewer: ViewerModel, runner: Runner | None = None) -> None:
        super().__init__()
        self.viewer = unwrapped(viewer)
        self.closed = False
        self.runner = runner or Runner(self)
        self.status = Note()
        self.status.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar = QProgressBar()
        self.cancel_button = button("Cancel", "Stop what is running.", self.cancel)
        self._progress = Row(self.bar, self.cancel_button, stretch=(1, 0)).native
        self._progress.hide()

        content = QWidget()
        content.setMinimumWidth(1)  # controls shrink, so that there is never a scroll bar across
        self.body = QVBoxLayout(content)
        self.body.setContentsMargins(0, 0, 2, 0)
        self.body.setSpacing(4)
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setWidget(content)
        self.footer = QVBoxLayout()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 2, 4, 2)
        layout.setSpacing(4)
        layout.addWidget(scroll, 1)
        layout.addWidget(self.status)
        layout.addWidget(self._progress)
        layout.addLayout(self.footer)  # last, so that its buttons never move from under the pointer
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        # A click anywhere confirms a typed number, also on a button that is disabled or takes no focus.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

        self.runner.progressed.connect(self._show_progress)
        self.runner.failed.connect(self.fail)
        self.runner.changed.connect(self._job_changed)
        self.viewer.layers.events.removed.connect(self._cancel_if_needed)
        self.viewer.events.theme.connect(self._restyle)
        self._restyle()

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().averageCharWidth() * 60, 640)

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange:  # all that a closing dock tells its widget
            self.closed = self.parent() is None
            if self.closed:
                self.runner.cancel()
                self.dismissed.emit()
        return super().event(event)

    def closeEvent(self, event: Any) -> None:
        self.runner.cancel()
        super().closeEvent(event)

    def add(self, *parts: Part) -> None:
        """Put forms, or Qt widgets, below those already in the scrolling part."""
        for part in parts:
            self.body.addWidget(native(part))

    def action(self, text: str, tip: str, act: Callable[[], object], *, main: bool = False) -> QPushButton:
        return button(text, tip, self.attempt(act), main=main)

    def attempt(self, act: Callable[[], object]) -> Callable[[], None]:
        """A slot that calls `act`, and shows any error in the footer."""
        return _Attempt(self, act).run

    def cancel(self) -> None:
        self.runner.cancel()
        self.status.say("Cancelled.")

    def fail(self, error: Exception) -> None:
        if isinstance(error, InputError):
            message = str(error)
        elif isinstance(error, MemoryError) or "out of memory" in str(error).lower():
            message = "Out of memory: close other scans or programs, or crop this scan, and try again."
        elif getattr(error, "winerror", None) == DLL_INIT_FAILED:
            message = (
                "torch cannot load beside this old Qt: run `pip install -U PyQt6 PyQt6-Qt6` and restart "
                "napari, or start it with `vangan demo`."
            )
        else:
            logger.error("A VAN-GAN widget failed", exc_info=error)
            message = (
                f"That failed unexpectedly ({type(error).__name__}: {error}). Help > Show logs has more."
            )
        self.status.say(message, "error")

    def refresh(self) -> None:
        """Bring the controls in line with what is running."""

    def _job_changed(self) -> None:
        running = self.runner.job is not None and not self.runner.job.hidden
        if running and not self._progress.isVisibleTo(self):
            self.bar.setRange(0, 0)
        if self.runner.busy:
            self.status.say("")
        self._progress.setVisible(running)
        self.refresh()

    def _show_progress(self, step: Progress, seconds_left: float | None) -> None:
        left = ""
        if seconds_left is not None:
            left = (
                f", {seconds_left / 60:.0f} min left" if seconds_left > 90 else f", {seconds_left:.0f} s left"
            )
        self.bar.setRange(0, 1000)
        self.bar.setValue(round(1000 * step.fraction))
        self.bar.setFormat(step.stage + left)

    def _cancel_if_needed(self, event: Any) -> None:
        job = self.runner.job
        if job and event.value in job.needs:
            self.runner.cancel()
            if not job.quiet:
                self.status.say(f"Stopped, because {event.value.name} was deleted.", "warning")

    def _restyle(self) -> None:
        theme = get_theme(self.viewer.theme)
        shades = {
            "accent": theme.current,
            "hover": theme.highlight,
            "rule": theme.primary,
            "well": theme.console,
        }
        colours = {name: colour.as_hex() for name, colour in shades.items()} | TONES[theme.type]
        self.setStyleSheet(STYLE.format(**colours, label_width=self.fontMetrics().averageCharWidth() * 18))


class _Attempt(QObject):
    def __init__(self, panel: Panel, act: Callable[[], object]) -> None:
        super().__init__(panel)
        self._panel, self._act = panel, act

    def run(self) -> None:
        try:
            self._act()
        except Exception as error:
            self._panel.fail(error)
