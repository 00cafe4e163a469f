"""The magicgui fields and layouts that all the widgets' forms are made of.

A field has a `name`, a `label`, a `tooltip`, a `value` and a `changed` signal. `Form.values` collects the
values by name, so a form whose fields are named after a function's arguments can be passed to it whole.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import ComboBox, Container, FileEdit, LineEdit, Widget
from magicgui.widgets.bases import BaseValueWidget, ValuedContainerWidget
from qtpy.QtCore import QEvent, QObject, QRegularExpression, Qt, Signal
from qtpy.QtGui import QIcon, QRegularExpressionValidator
from qtpy.QtWidgets import QComboBox, QHBoxLayout, QLabel, QLineEdit, QSizePolicy, QWidget
from superqt import QCollapsible
from superqt.utils import signals_blocked

from napari_vangan.errors import InputError

SPACING = 4  # pixels between controls
Part = Widget | QWidget


def native(part: Part) -> QWidget:
    return part.native if isinstance(part, Widget) else part


def tighten(container: Any) -> None:
    container.margins = (0, 0, 0, 0)
    container.native.layout().setSpacing(SPACING)


class _Layout(Container):
    """A magicgui container that also takes plain Qt widgets."""

    def __init__(self, parts: Sequence[Part], **options: Any) -> None:
        super().__init__(widgets=[part for part in parts if isinstance(part, Widget)], **options)
        for at, part in enumerate(parts):
            if not isinstance(part, Widget):
                self.native.layout().insertWidget(at, part)
        tighten(self)

    def fields(self) -> Iterator[BaseValueWidget]:
        for part in self:
            if isinstance(part, _Layout):
                yield from part.fields()
            elif isinstance(part, BaseValueWidget) and part.name:
                yield part

    def values(self) -> dict[str, Any]:
        """The value of every named field, those in rows included."""
        return {field.name: field.value for field in self.fields()}


class Row(_Layout):
    """Controls side by side, under one label."""

    def __init__(self, *parts: Part, label: str = "", stretch: Sequence[int] | None = None) -> None:
        tooltip = native(parts[0]).toolTip()
        super().__init__(parts, layout="horizontal", labels=False, label=label, tooltip=tooltip)
        for at, share in enumerate(stretch or [1] * len(parts)):
            self.native.layout().setStretch(at, share)


class Form(_Layout):
    """Labelled fields under a heading. Qt widgets, and rows with no label, take the whole width."""

    def __init__(self, title: str, *parts: Part) -> None:
        heading = QLabel(title)
        heading.setObjectName("heading")
        wide = [part.native if isinstance(part, Row) and not part.label else part for part in parts]
        super().__init__([heading, *wide])
        self.heading, self._rows = heading, [part for part in parts if isinstance(part, Row)]
        heading.setVisible(bool(title))

    def fields(self) -> Iterator[BaseValueWidget]:
        yield from super().fields()
        for row in self._rows:
            yield from () if row.label else row.fields()


def display(field: Any, value: Any) -> None:
    """Show a value that is held elsewhere, without a signal.

    The field is touched only if that value has changed, so that whatever is being typed into it stays.
    """
    if field.native.property("displayed") != (shown := repr(value)):
        field.native.setProperty("displayed", shown)
        with field.changed.blocked():
            getattr(field, "use", partial(setattr, field, "value"))(value)


def folded(title: str, *parts: Part) -> QCollapsible:
    """Options that few need, hidden until their title is clicked."""
    # The arrow is text, as superqt's icons stay black in a dark theme.
    made = QCollapsible(f"▸ {title}", expandedIcon=QIcon(), collapsedIcon=QIcon())
    made.toggled.connect(lambda shown: made.setText("▸▾"[shown] + made.text()[1:]))
    made.setDuration(0)
    for part in parts:
        made.addWidget(native(part))
    layouts: list[Any] = [made.layout(), made.content().layout()]
    for layout in layouts:
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
    return made


def retitle(options: QCollapsible, title: str) -> None:
    options.setText(f"{'▸▾'[options.isExpanded()]} {title}")


class _ChoiceEvents(QObject):
    about_to_open = Signal()

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if (
            event.type() == QEvent.Type.Wheel
        ):  # scrolling a form must not change the setting under the pointer
            event.ignore()
            return True
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.KeyPress):
            self.about_to_open.emit()
        return False


class Choice(ComboBox):
    """One of `options`, which maps labels to values."""

    null_value = object()  # magicgui sends no signal for its null value, which is None unless replaced

    def __init__(self, options: Mapping[str, Any] | None = None, **field: Any) -> None:
        self._options = dict(options or {})
        super().__init__(choices=lambda _: list(self._options.items()), **field)
        self.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.native.setMinimumContentsLength(4)
        self.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        events = _ChoiceEvents(self.native)
        events.about_to_open.connect(self.relist)
        self.native.installEventFilter(events)

    def relist(self) -> None:
        """Called just before the list opens, for subclasses whose options change."""

    def offer(self, options: Mapping[str, Any]) -> None:
        """Replace the list without a signal, keeping the choice if it is still there."""
        if list(options.items()) == list(self._options.items()):
            return
        chosen, self._options = self.value, dict(options)
        with self.changed.blocked(), signals_blocked(self.native):
            self.native.clear()
            self.reset_choices()
            if chosen in self.choices:
                self.value = chosen
            elif options:
                self.native.setCurrentIndex(0)  # Qt chooses nothing in a list that has a placeholder


def _write_inside(box: QLineEdit, left: str, right: str) -> None:
    """Show fixed words at the ends of a text box, where they take less room than labels would."""
    layout = QHBoxLayout(box)
    layout.setContentsMargins(SPACING, 0, SPACING, 0)
    for words, side in ((left, Qt.AlignmentFlag.AlignLeft), (right, Qt.AlignmentFlag.AlignRight)):
        if words:
            layout.addWidget(QLabel(words, objectName="inside"), 0, side)  # type: ignore[call-overload]
    before, after = (
        box.fontMetrics().horizontalAdvance(words) * 9 // 8 + 4 * bool(words) for words in (left, right)
    )
    box.setTextMargins(before, 0, after, 0)


class Number(ValuedContainerWidget):
    """A number from `low` to `high`, typed with a decimal point or comma.

    With `unset`, the box may be left empty: it then shows those words, and its value is None. Unlike a spin
    box, it keeps every digit of a value that it shows rounded.
    """

    def __init__(
        self,
        value: float | None = None,
        low: float = 0,
        high: float = math.inf,
        *,
        whole: bool = False,
        unset: str = "",
        prefix: str = "",
        unit: str = "",
        **field: Any,
    ) -> None:
        self.low, self.high, self._whole, self._number = low, high, whole, value
        self.edit = LineEdit()
        super().__init__(
            widgets=[self.edit], layout="horizontal", labels=False, nullable=bool(unset), **field
        )
        tighten(self)
        box = self.edit.native
        _write_inside(box, prefix, unit)
        pattern = ("-?" if low < 0 else "") + ("[0-9]*" if whole else "[0-9]*[.,]?[0-9]*")
        box.setValidator(QRegularExpressionValidator(QRegularExpression(pattern), box))
        box.setPlaceholderText(unset)
        box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        box.editingFinished.connect(self._read)
        self.edit.value = self._text()

    def get_value(self) -> Any:
        self._read()  # a number that is typed but not yet confirmed counts
        return self._number

    def set_value(self, value: float | None) -> None:
        if value is not None:
            value = min(max(value, self.low), self.high)
            value = round(value) if self._whole else float(value)
        before, self._number = self._number, value
        self.edit.value = self._text()
        self.edit.native.setCursorPosition(0)
        if value != before:
            self.changed.emit(value)

    def _text(self) -> str:
        if self._number is None:
            return ""
        return (
            f"{self._number:.0f}"
            if self._whole
            else f"{float(f'{self._number:.6g}'):.10f}".rstrip("0").rstrip(".")
        )

    def _read(self) -> None:
        if (text := self.edit.value) != self._text():
            number: float | None
            try:
                number = float(text.replace(",", "."))
            except ValueError:
                number = None if self._nullable else self._number
            self.set_value(number)


class _Drops(QObject):
    """Lets a text box take a dropped file as its path, where Qt would paste a URL."""

    def eventFilter(self, box: Any, event: Any) -> bool:
        if event.type() not in (QEvent.Type.DragEnter, QEvent.Type.DragMove, QEvent.Type.Drop):
            return False
        urls = event.mimeData().urls()
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, Explorer would delete the original
        event.setAccepted(len(urls) == 1 and urls[0].isLocalFile())
        if event.isAccepted() and event.type() == QEvent.Type.Drop:
            box.setText(str(Path(urls[0].toLocalFile())))
        return True


class PathEdit(FileEdit):
    """A folder or, given `files` (a dialog's filter), a file: typed, pasted, dropped or browsed for."""

    def __init__(self, placeholder: str, *, files: str = "", **field: Any) -> None:
        super().__init__(mode="r" if files else "d", filter=files or None, nullable=True, **field)  # type: ignore[arg-type]
        tighten(self)
        self._suggested: Path | None = None
        self.choose_btn.text = "Browse…"
        self.line_edit.native.setPlaceholderText(placeholder)
        self.line_edit.native.installEventFilter(_Drops(self.native))

    def get_value(self) -> Any:
        text = self.line_edit.value.strip().strip('"')  # Explorer's "Copy as path" adds quotes
        return Path(text).expanduser() if text else None

    def required(self, what: str) -> Path:
        if (path := self.get_value()) is None:
            raise InputError(f"Choose {what} first.")
        return path

    def suggest(self, folder: Path | None, ending: str) -> None:
        """Offer a folder beside another, unless the user has chosen one."""
        if self.value in (None, self._suggested):
            self._suggested = folder.with_name(f"{folder.name} {ending}") if folder and folder.name else None
            self.line_edit.value = str(self._suggested or "")
