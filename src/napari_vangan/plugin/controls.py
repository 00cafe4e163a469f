"""Plain Qt controls that the widgets share: buttons, messages and a log."""

from collections.abc import Callable, Sequence

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QPlainTextEdit, QPushButton, QSizePolicy


def button(text: str, tip: str, act: Callable[[], object], *, main: bool = False) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setProperty("main", main)
    made.clicked.connect(act)
    return made


class Note(QLabel):
    """A wrapped message, which takes no room while it is empty."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setWordWrap(True)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setMinimumWidth(1)  # a long path must not widen the dock
        self.setText(text)
        self.setProperty("tone", "hint")
        if not text:
            self.hide()

    def say(self, text: str, tone: str = "hint") -> None:
        self.setText(text)
        self.setVisible(bool(text))
        if tone != self.property("tone") and (style := self.style()):
            self.setProperty("tone", tone)
            style.unpolish(self)
            style.polish(self)


class Log(QPlainTextEdit):
    """Lines to read and copy, which take no room while there are none."""

    def __init__(self) -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setMinimumHeight(50)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.display([])

    def display(self, lines: Sequence[str]) -> None:
        self.lines = list(lines)
        self.setPlainText("\n".join(lines))
        self.setVisible(bool(lines))
