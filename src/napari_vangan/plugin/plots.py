"""Small plots and pictures, painted in the theme's colours."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QSizePolicy, QWidget

LINE_COLOURS = ("#4f8ff7", "#f28e2b", "#33b07a", "#e15759", "#b07ae0", "#b5a021")
Align = Qt.AlignmentFlag


class Plot(QWidget):
    def __init__(self, height: int, tip: str = "") -> None:
        super().__init__()
        self.setMinimumHeight(height)
        self.setToolTip(tip)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: Any) -> None:
        with QPainter(self) as painter:
            painter.setPen(self.ink())
            self.draw(painter, QRectF(self.rect()), self.fontMetrics().height())

    def ink(self, alpha: int = 255) -> QColor:
        colour = QColor(self.palette().windowText().color())
        colour.setAlpha(alpha)
        return colour

    def draw(self, painter: QPainter, area: QRectF, line: int) -> None:
        raise NotImplementedError


def _bars(painter: QPainter, area: QRectF, heights: np.ndarray, colours: Sequence[QColor], gap: int) -> None:
    edges = np.round(np.linspace(area.left(), area.right(), len(heights) + 1))
    tall = heights / max(heights.max(), 1e-12) * area.height()
    for left, right, height, colour in zip(edges[:-1], edges[1:], tall, colours, strict=True):
        painter.fillRect(QRectF(left, area.bottom() - height, right - left - gap, height), colour)


class ThresholdHistogram(Plot):
    """Counts on a log scale, coloured above the threshold. It lines up with a slider's handle."""

    def __init__(self, colour: str) -> None:
        super().__init__(
            30, "How many voxels have each probability, on a log scale.\nThe coloured ones are vessel."
        )
        self._colour = QColor(colour)
        self._counts, self._threshold = np.zeros(1), 0.5

    def display(self, counts: np.ndarray | None, threshold: float) -> None:
        self._counts, self._threshold = np.zeros(1) if counts is None else counts, threshold
        self.update()

    def draw(self, painter: QPainter, area: QRectF, line: int) -> None:
        area = area.adjusted(9, 0, -9, 0)
        painter.fillRect(area, self.ink(14))
        centres = (np.arange(len(self._counts)) + 0.5) / len(self._counts)
        colours = [self._colour if centre > self._threshold else self.ink(90) for centre in centres]
        _bars(painter, area, np.log1p(self._counts), colours, 0)
        if self._counts.any():
            x = area.left() + self._threshold * area.width()
            painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))


class Histogram(Plot):
    def __init__(self) -> None:
        super().__init__(90, "The number of segments in each range. Choose another column above.")
        self.counts, self._edges = np.zeros(0), np.zeros(0)

    def display(self, values: np.ndarray) -> None:
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if values.size else (0, 1)
        if np.isclose(low, high):  # numpy cannot cut a range of a few rounding errors into bins
            low, high = low - (reach := abs(low) / 10 or 1), high + reach
        bins = int(np.clip(2 * len(values) ** 0.5, 5, 40))
        self.counts, self._edges = np.histogram(values, bins, (low, high))
        self.update()

    def draw(self, painter: QPainter, area: QRectF, line: int) -> None:
        if not self.counts.any():
            return
        bars = area.adjusted(4, line + 2, -4, -line - 2)
        painter.drawText(area, Align.AlignTop | Align.AlignLeft, f" {self.counts.max():,} segments")
        _bars(painter, bars, self.counts, [QColor(LINE_COLOURS[0])] * len(self.counts), 1)
        ticks = np.linspace(self._edges[0], self._edges[-1], 3)
        for tick, side in zip(ticks, (Align.AlignLeft, Align.AlignHCenter, Align.AlignRight), strict=True):
            painter.drawText(area.adjusted(4, 0, -4, 0), Align.AlignBottom | side, number_text(tick))
        painter.setPen(self.ink(70))
        painter.drawLine(bars.topLeft(), bars.topRight())
        painter.drawLine(bars.bottomLeft(), bars.bottomRight())


class ColourKey(Plot):
    """A colour bar between its lowest and highest value."""

    def __init__(self) -> None:
        super().__init__(16, "What the skeleton's colours mean.")
        self._colours: list[QColor] = []
        self._ends = ("", "")

    def display(self, colours: np.ndarray, ends: tuple[str, str]) -> None:
        self._colours, self._ends = [QColor.fromRgbF(*colour) for colour in colours], ends
        self.update()

    def draw(self, painter: QPainter, area: QRectF, line: int) -> None:
        if self._colours:
            low, high = (self.fontMetrics().horizontalAdvance(end) + 4 for end in self._ends)
            painter.drawText(area, Align.AlignVCenter | Align.AlignLeft, self._ends[0])
            painter.drawText(area, Align.AlignVCenter | Align.AlignRight, self._ends[1])
            edge = (area.height() - 8) / 2
            _bars(
                painter, area.adjusted(low, edge, -high, -edge), np.ones(len(self._colours)), self._colours, 0
            )


class Curves(Plot):
    """Named series, each smoothed and on its own scale, with its latest value in the legend."""

    def __init__(self, tip: str) -> None:
        super().__init__(120, tip)
        self.series: dict[str, list[tuple[int, float]]] = {}  # steps and values

    def extend(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            if np.isfinite(value):
                self.series.setdefault(name, []).append((step, value))
        self.update()

    def draw(self, painter: QPainter, area: QRectF, line: int) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        frame = area.adjusted(0, 0, 0, -line * ((len(self.series) + 1) // 2) - 2)
        painter.fillRect(frame, self.ink(14))
        frame.adjust(3, 3, -3, -3)
        span = [points[end][0] for points in self.series.values() for end in (0, -1)]
        for index, (name, points) in enumerate(self.series.items()):
            parts = np.array_split(np.array(points), min(len(points), 60))
            steps, means = np.transpose([part.mean(axis=0) for part in parts])
            low = min(means.min(), 0)
            ys = frame.bottom() - (means - low) / max(means.max() - low, 1e-12) * frame.height()
            xs: Any = np.interp(steps, (min(span), max(span)), (frame.left(), frame.right()))
            painter.setPen(QPen(QColor(LINE_COLOURS[index % len(LINE_COLOURS)]), 1.6))
            painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in zip(xs, ys, strict=True)]))
            at = QPointF(index % 2 * area.width() / 2, frame.bottom() + 4 + (index // 2 + 0.5) * line)
            painter.drawLine(at, at + QPointF(12, 0))
            painter.setPen(self.ink())
            painter.drawText(at + QPointF(16, line / 3), f"{name} {means[-1]:.3g}")


class Pictures(Plot):
    """Captioned grey pictures, from 0 to 1, side by side."""

    def __init__(self, tip: str) -> None:
        super().__init__(130, tip)
        self.images: dict[str, QImage] = {}

    def display(self, pictures: Mapping[str, np.ndarray]) -> None:
        self.images = {}
        for name, picture in pictures.items():
            grey = (np.nan_to_num(picture).clip(0, 1) * 255).astype(np.uint8)
            height, width = grey.shape
            self.images[name] = QImage(
                grey.tobytes(), width, height, width, QImage.Format.Format_Grayscale8
            ).copy()
        self.update()

    def draw(self, painter: QPainter, area: QRectF, line: int) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        for index, (name, image) in enumerate(self.images.items()):
            width = area.width() / len(self.images)
            zoom = min((width - 4) / image.width(), (area.height() - line) / image.height())
            size = image.width() * zoom, image.height() * zoom
            painter.drawImage(QRectF((index + 0.5) * width - size[0] / 2, 0, *size), image)
            painter.drawText(
                QRectF(index * width, size[1], width, line), Align.AlignHCenter, name.capitalize()
            )


def number_text(value: Any) -> str:
    """Counts in full, and other numbers to three or four figures."""
    if not isinstance(value, int | float | np.number) or isinstance(value, bool):
        return {True: "yes", False: "no", None: "–"}.get(value, str(value))
    if np.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(float(value)) >= 100 or value == int(value) else f"{value:.3g}"
