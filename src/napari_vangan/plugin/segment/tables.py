"""The headline numbers, the table of segments with its histogram, and the table of regions."""

import html
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtWidgets import (
    QAbstractItemView,
    QHBoxLayout,
    QHeaderView,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from napari_vangan import proofreading
from napari_vangan.morphometry import METRICS
from napari_vangan.plugin.controls import button
from napari_vangan.plugin.formatting import fitting_unit, number_text, quantity_text
from napari_vangan.plugin.forms import Choice
from napari_vangan.plugin.plots import Histogram

if TYPE_CHECKING:
    import pandas as pd

RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
LEADING = (
    "volume_fraction_percent",
    "area_fraction_percent",
    "total_length_um",
    "mean_diameter_um",
    "components",
    "loops",
)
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


def headline_metrics(summary: Mapping[str, Any]) -> list[Any]:
    """Those that papers report most come first, as a laptop shows only a few rows."""
    keys = dict.fromkeys([*LEADING, *(key for key, metric in METRICS.items() if metric.headline)])
    return [METRICS[key] for key in keys if key in summary]


class Headline(QWidget):
    """The main metrics. Its table is always a whole number of rows high."""

    def __init__(self) -> None:
        super().__init__()
        table: Any = QTableWidget(0, 3, self)  # Qt's stubs say that its headers may be None
        self.table = table
        _tighten(table)
        table.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        table.horizontalHeader().hide()
        table.horizontalHeader().setMinimumSectionSize(0)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._row = table.verticalHeader().defaultSectionSize()
        self.setMinimumHeight(3 * self._row + 2 * table.frameWidth())
        self._rows: list[tuple[str, ...]] = []

    def sizeHint(self) -> QSize:
        return QSize(100, self.minimumHeight())

    def resizeEvent(self, event: Any) -> None:
        self.table.resize(
            self.width(), self.height() - (self.height() - 2 * self.table.frameWidth()) % self._row
        )

    def say(self, text: str) -> None:
        self._fill([(text, "", "", "")])

    def display(self, summary: Mapping[str, Any], ranges: Mapping[str, Any]) -> None:
        rows = []
        for metric in headline_metrics(summary):
            value, spread, tip = summary[metric.key], "", metric.definition
            if metric.key in ranges:
                factor = fitting_unit(value, metric.unit)[1]
                spread = "–".join(number_text(end * factor) for end in ranges[metric.key])
                tip += f"\n\nIn grey: {proofreading.RANGE_COVERS}"
            rows.append((metric.label, quantity_text(value, metric.unit), spread, tip))
        self._fill(rows)

    def _fill(self, rows: list[Any]) -> None:
        if rows == self._rows:
            return
        self._rows = rows
        self.table.setRowCount(len(rows))
        for at, (*texts, tip) in enumerate(rows):
            for column, text in enumerate(texts):
                item = QTableWidgetItem(text)
                item.setToolTip(f"<p>{html.escape(tip)}</p>".replace("\n", "<br>") if tip else "")
                item.setTextAlignment(RIGHT if column else Qt.AlignmentFlag.AlignVCenter)
                if column == 2:
                    item.setForeground(Qt.GlobalColor.gray)
                self.table.setItem(at, column, item)


class ColumnsModel(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.columns: dict[str, np.ndarray] = {}
        self.rows = np.zeros(0, int)  # of the columns, in the order shown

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
            return list(self.columns)[section]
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


def sortable_table(parent: QWidget) -> Any:
    table: Any = QTableView()
    table.setModel(ColumnsModel(parent))
    table.setStyleSheet("QHeaderView::section { padding: 2px 0; }")
    _tighten(table)
    table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    table.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
    table.horizontalHeader().setResizeContentsPrecision(20)
    table.setSortingEnabled(True)
    return table


def fill(table: Any, columns: dict[str, np.ndarray], rows: np.ndarray) -> None:
    """Show these rows of the columns, in the order that the user last chose."""
    table.model().replace(columns, rows)
    header = table.horizontalHeader()
    table.model().sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
    table.resizeColumnsToContents()


def region_columns(summaries: Mapping[str, Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """The headline metrics, with a row for each region."""
    columns = {"Region": np.array(list(summaries), object)}
    for metric in headline_metrics(next(iter(summaries.values()), {})):
        values = np.array([summary[metric.key] for summary in summaries.values()], float)
        unit, factor = fitting_unit(np.fmax.reduce(values), metric.unit)
        columns[f"{metric.label} ({unit})" if unit else metric.label] = values * factor
    return columns


class SegmentsView(QWidget):
    picked = Signal(int)  # a row of the segments table
    deleted = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.table = sortable_table(self)
        self.model = self.table.model()
        self.table.setToolTip("Click a heading to sort, or a row to see that vessel.")
        self.table.selectionModel().currentRowChanged.connect(self._row_changed)
        self.column = Choice(tooltip="The column to show as a histogram.")
        self.column.changed.connect(self._plot)
        self.delete_button = button(
            "Delete",
            "Take the chosen segment out of the mask. With Shift, its whole network goes.",
            self._delete,
        )
        self.histogram = Histogram()
        controls, side, layout = QHBoxLayout(), QVBoxLayout(), QHBoxLayout(self)
        controls.addWidget(self.delete_button)
        controls.addWidget(self.column.native, 1)
        side.addLayout(controls)
        side.addWidget(self.histogram, 1)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.table, 7)
        layout.addLayout(side, 3)

    def display(self, segments: "pd.DataFrame | None", rows: np.ndarray) -> None:
        columns = {} if segments is None else {heading(name): segments[name].to_numpy() for name in segments}
        fill(self.table, columns, rows)
        self.column.offer({name: name for name, values in columns.items() if values.dtype.kind == "f"})
        self.delete_button.setEnabled(False)
        self._plot()

    def _plot(self) -> None:
        name = self.column.value
        self.histogram.display(self.model.columns[name][self.model.rows] if name else np.zeros(0))

    def _row_changed(self, index: QModelIndex) -> None:
        self.delete_button.setEnabled(index.isValid())
        if index.isValid():
            self.picked.emit(int(self.model.rows[index.row()]))

    def _delete(self) -> None:
        if (index := self.table.currentIndex()).isValid():
            self.deleted.emit(int(self.model.rows[index.row()]))
