"""The headline numbers, and the table of segments with its histogram."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtWidgets import (
    QAbstractItemView,
    QDialog,
    QHBoxLayout,
    QHeaderView,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from napari_vangan.plugin.controls import Choice
from napari_vangan.plugin.plots import Histogram, number_text

if TYPE_CHECKING:
    import pandas as pd

RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
UNITS = {"um": "µm", "um2": "µm²", "um3": "µm³", "deg": "°"}


def heading(column: str) -> str:
    """A column's name in words, such as "Diameter (µm)" for "diameter_um"."""
    name, _, unit = column.rpartition("_")
    return (f"{name} ({UNITS[unit]})" if unit in UNITS else column).replace("_", " ").capitalize()


def _tighten(table: Any) -> None:
    table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.verticalHeader().hide()
    table.verticalHeader().setMinimumSectionSize(1)
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 3)


class Headline(QTableWidget):
    def __init__(self) -> None:
        super().__init__(0, 2)
        _tighten(self)
        self.setToolTip("The main metrics. The export has all of them, in full precision.")
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        header: Any = self.horizontalHeader()
        header.hide()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.setMinimumHeight(4 * (self.fontMetrics().height() + 3) + 2)
        self.display(None)

    def sizeHint(self) -> QSize:
        return QSize(100, self.minimumHeight())

    def display(self, summary: Mapping[str, Any] | None, instead: str = "Metrics appear here.") -> None:
        rows = {instead: ""}
        if summary:
            from napari_vangan.morphometry import HEADLINE

            rows = {label: number_text(summary[key]) for key, label in HEADLINE.items() if key in summary}
        self.setRowCount(len(rows))
        for at, (label, text) in enumerate(rows.items()):
            value = QTableWidgetItem(text)
            value.setTextAlignment(RIGHT)
            self.setItem(at, 0, QTableWidgetItem(label))
            self.setItem(at, 1, value)


class SegmentsModel(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.columns: dict[str, np.ndarray] = {}
        self.rows = np.zeros(0, int)  # of the segments table, in the order shown

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.columns)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return number_text(list(self.columns.values())[index.column()].item(self.rows[index.row()]))
        return RIGHT if role == Qt.ItemDataRole.TextAlignmentRole else None

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        if role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return heading(list(self.columns)[section])
        return None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.columns):
            import pandas as pd

            values = pd.Series(list(self.columns.values())[column][self.rows], self.rows)
            ascending = order == Qt.SortOrder.AscendingOrder
            self.replace(
                self.columns, values.sort_values(ascending=ascending, kind="stable").index.to_numpy()
            )

    def replace(self, columns: dict[str, np.ndarray], rows: np.ndarray) -> None:
        self.beginResetModel()
        self.columns, self.rows = columns, rows
        self.endResetModel()


class SegmentsView(QDialog):
    """A window of its own, as a laptop's screen has no room for another dock."""

    picked = Signal(int)  # a row of the segments table

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Vessel segments")
        self.model = SegmentsModel(self)
        table: Any = QTableView()  # Qt's stubs say that its headers may be None
        self.table = table
        self.table.setModel(self.model)
        self.table.setToolTip("Click a heading to sort, or a row to see that vessel.")
        _tighten(self.table)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.table.horizontalHeader().setResizeContentsPrecision(20)
        self.table.setSortingEnabled(True)
        self.table.selectionModel().currentRowChanged.connect(self._row_changed)
        self.column = Choice("The column to show as a histogram.")
        self.column.currentIndexChanged.connect(self._plot)
        self.histogram = Histogram()
        side = QVBoxLayout()
        side.addWidget(self.column)
        side.addWidget(self.histogram, 1)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(self.table, 2)
        layout.addLayout(side, 1)

    def display(self, segments: "pd.DataFrame | None", rows: np.ndarray) -> None:
        columns = {} if segments is None else {name: segments[name].to_numpy() for name in segments}
        self.model.replace(columns, rows)
        header = self.table.horizontalHeader()
        self.model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self.table.resizeColumnsToContents()
        self.column.offer(
            {heading(name): name for name, values in columns.items() if values.dtype.kind == "f"}
        )
        self._plot()

    def _plot(self) -> None:
        name = self.column.value()
        self.histogram.display(self.model.columns[name][self.model.rows] if name else np.zeros(0))

    def _row_changed(self, index: QModelIndex) -> None:
        if index.isValid():
            self.picked.emit(int(self.model.rows[index.row()]))
