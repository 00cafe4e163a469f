"""Small controls that the widgets share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from qtpy.QtCore import QEvent, QLocale, Qt
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QGroupBox,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)
from superqt.utils import signals_blocked

WIDEST_LABEL = "Vessel above"


def button(text: str, tip: str, act: Callable[[], object], *, main: bool = False) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setProperty("main", main)
    made.clicked.connect(act)
    return made


def text_box(tip: str, placeholder: str) -> QLineEdit:
    made = QLineEdit()
    made.setObjectName("text")
    made.setToolTip(tip)
    made.setPlaceholderText(placeholder)
    return made


def row(*widgets: QWidget, stretch: Sequence[int] | None = None) -> QWidget:
    made = QWidget()
    made.setToolTip(widgets[0].toolTip())
    layout = QHBoxLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget, share in zip(widgets, stretch or [1] * len(widgets), strict=True):
        layout.addWidget(widget, share)
    return made


def folded(title: str, content: QWidget) -> QWidget:
    """Options that few need, hidden until their title is clicked."""
    made, switch = QWidget(), QPushButton(f"▸ {title}")
    switch.setCheckable(True)
    switch.setStyleSheet("text-align: left; background: none; padding-left: 0;")
    switch.toggled.connect(content.setVisible)
    switch.toggled.connect(lambda shown: switch.setText(f"{'▾' if shown else '▸'} {title}"))
    layout = QVBoxLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    layout.addWidget(switch)
    layout.addWidget(content)
    content.hide()
    return made


class Section(QGroupBox):
    """A titled form. Its labels are as wide as those of the other sections."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.setFlat(not title)
        self.form = QFormLayout(self)
        self.form.setContentsMargins(0, 10 if title else 0, 0, 0)
        self.form.setSpacing(4)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add(self, text: str, field: QWidget) -> QWidget:
        label = QLabel(text)
        label.setToolTip(field.toolTip())
        label.setMinimumWidth(label.fontMetrics().horizontalAdvance(WIDEST_LABEL) + 18)
        self.form.addRow(label, field)
        return field

    def reveal(self, field: QWidget, shown: bool) -> None:
        """Show or hide a field with its label."""
        for widget in filter(None, (field, self.form.labelForField(field))):
            widget.setVisible(shown)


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


class Choice(QComboBox):
    """A list of labelled values."""

    def __init__(self, tip: str, options: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(4)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._values: list[Any] = []
        self.offer(options or {})

    def offer(self, options: Mapping[str, Any]) -> None:
        """Replace the list without a signal, keeping the choice if it is still there."""
        chosen, values = self.value(), list(options.values())
        if values == self._values and list(options) == [self.itemText(i) for i in range(self.count())]:
            return
        with signals_blocked(self):
            self.clear()
            self._values = values
            self.addItems(list(options))
            self.choose(chosen)

    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def choose(self, value: Any) -> None:
        if value in self._values:
            self.setCurrentIndex(self._values.index(value))

    def wheelEvent(self, event: Any) -> None:
        event.ignore()  # scrolling the form must not change a setting


class Number(QDoubleSpinBox):
    """A number, typed with a decimal point or a decimal comma. `unset` is shown in place of the lowest."""

    def __init__(
        self,
        tip: str,
        low: float,
        high: float,
        value: float,
        *,
        decimals: int = 0,
        unit: str = "",
        unset: str = "",
    ) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setLocale(QLocale.c())
        self.setDecimals(decimals)
        self.setRange(low, high)
        self.setValue(value)
        self.setSuffix(f" {unit}" if unit else "")
        self.setSpecialValueText(unset)
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        if edit := self.lineEdit():
            edit.installEventFilter(self)

    def textFromValue(self, value: float) -> str:
        return f"{value:.10g}"

    def validate(self, text: str | None, position: int) -> Any:
        return super().validate((text or "").replace(",", ".") if self.decimals() else text, position)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        """A click selects the number, as digits typed into the middle of `unset` would be refused."""
        if event.type() == QEvent.Type.MouseButtonRelease and not watched.hasSelectedText():
            self.selectAll()
        return False

    def wheelEvent(self, event: Any) -> None:
        event.ignore()
