"""Asking for a folder or a file."""

from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QWidget

from napari_vangan.errors import InputError
from napari_vangan.plugin.controls import button, row, text_box


class PathField(QWidget):
    """A folder or, given `files` (a dialog's filter), a file: typed, pasted, dropped or browsed for."""

    changed = Signal()

    def __init__(self, tip: str, placeholder: str, *, files: str = "") -> None:
        super().__init__()
        self.setToolTip(tip)
        self._files = files
        self._suggested = ""
        self.edit = text_box(tip, placeholder)
        self.edit.setAcceptDrops(False)  # it would take a dropped file as a URL
        self.setAcceptDrops(True)
        self.edit.textChanged.connect(self.changed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.edit, button("Browse…", tip, self._browse), stretch=(1, 0)))

    def path(self) -> Path | None:
        text = self.edit.text().strip().strip('"')  # Explorer's "Copy as path" adds quotes
        return Path(text).expanduser() if text else None

    def required(self, what: str) -> Path:
        if (path := self.path()) is None:
            raise InputError(f"Choose {what} first.")
        return path

    def suggest(self, folder: Path | None, ending: str) -> None:
        """Offer a folder beside another, unless the user has chosen one."""
        if self.edit.text() in ("", self._suggested):
            self._suggested = (
                str(folder.with_name(f"{folder.name} {ending}")) if folder and folder.name else ""
            )
            self.edit.setText(self._suggested)

    def dragEnterEvent(self, event: Any) -> None:
        urls = event.mimeData().urls()
        event.setAccepted(len(urls) == 1 and urls[0].isLocalFile())

    def dropEvent(self, event: Any) -> None:
        self.edit.setText(str(Path(event.mimeData().urls()[0].toLocalFile())))
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, Explorer would delete the original
        event.accept()

    def _browse(self) -> None:
        start = str(self.path() or "")
        if self._files:
            chosen, _ = QFileDialog.getOpenFileName(self, "Choose a file", start, self._files)
        else:
            chosen = QFileDialog.getExistingDirectory(self, "Choose a folder", start)
        if chosen:
            self.edit.setText(str(Path(chosen)))
