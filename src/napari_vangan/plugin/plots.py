"""Small matplotlib plots in the colours of napari's theme."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QSize
from qtpy.QtGui import QImage, QPainter
from qtpy.QtWidgets import QSizePolicy, QWidget

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DPI = 100
LINE_COLOURS = ("#4f8ff7", "#f28e2b", "#33b07a", "#e15759", "#b07ae0", "#b5a021")
SIDE_VIEW_GAMMA = 0.6  # deep vessels are far dimmer than the epidermis
CURVE_POINTS = 60  # a training curve is averaged down to this many


class Plot(QWidget):
    """A figure that `plot` fills in, only while it is on screen.

    matplotlib's own Qt canvas would be imported with the widget, which would then open slowly.
    """

    def __init__(self, height: int, tip: str = "") -> None:
        super().__init__()
        self.setMinimumHeight(height)
        self.setToolTip(tip)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self._has_data = False
        self._drawn: tuple[object, QImage] | None = None  # with the size and colour that it was drawn in

    def plot(self, figure: "Figure") -> None:
        raise NotImplementedError

    def replot(self, has_data: bool = True) -> None:
        self._has_data, self._drawn = has_data, None
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(100, self.minimumHeight())

    def paintEvent(self, event: Any) -> None:
        if self._has_data:
            look = (
                self.width(),
                self.height(),
                self.devicePixelRatioF(),
                self.palette().windowText().color().name(),
            )
            if self._drawn is None or self._drawn[0] != look:
                self._drawn = look, self._render(*look)
            with QPainter(self) as painter:
                painter.drawImage(self.rect(), self._drawn[1])

    def _render(self, width: int, height: int, ratio: float, ink: str) -> QImage:
        from matplotlib import rc_context
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        inked = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
        style: dict[Any, Any] = dict.fromkeys(inked, ink) | {"font.size": 8, "axes.facecolor": "none"}
        with rc_context(style | {"axes.spines.top": False, "axes.spines.right": False}):
            canvas = FigureCanvasAgg(Figure((width / DPI, height / DPI), DPI * ratio, facecolor="none"))
            self.plot(canvas.figure)
            canvas.draw()
        pixels = np.asarray(canvas.buffer_rgba())
        return QImage(
            pixels.tobytes(), pixels.shape[1], pixels.shape[0], QImage.Format.Format_RGBA8888
        ).copy()


class ThresholdHistogram(Plot):
    """Counts on a log scale, coloured above the threshold. It lines up with a slider's handle."""

    def __init__(self, colour: str) -> None:
        super().__init__(
            22, "How many voxels have each probability, on a log scale.\nThe coloured ones are vessel."
        )
        self._colour, self._counts, self._threshold = colour, np.zeros(1), 0.5

    def display(self, counts: np.ndarray | None, threshold: float) -> None:
        if counts is None:
            self.replot(has_data=False)
        elif counts is not self._counts or threshold != self._threshold or not self._has_data:
            self._counts, self._threshold = counts, threshold
            self.replot()

    def plot(self, figure: "Figure") -> None:
        from matplotlib.patches import Polygon

        # Drawn on the bare figure: making axes would take longer than the rest of a slider step.
        edge = 9 / max(self.width(), 20)  # half the slider's handle
        heights = np.log1p(self._counts) / np.log1p(max(self._counts.max(), 1))
        centres = (np.arange(len(heights)) + 0.5) / len(heights)
        for part, colour in (
            (centres <= self._threshold, "#80808090"),
            (centres > self._threshold, self._colour),
        ):
            if part.any():
                x = edge + (1 - 2 * edge) * centres[part]
                outline = np.column_stack([[x[0], *x, x[-1]], [0, *heights[part], 0]])
                figure.add_artist(Polygon(outline, facecolor=colour, transform=figure.transFigure))


class Histogram(Plot):
    def __init__(self) -> None:
        super().__init__(110, "The number of segments in each range. Choose another column above.")
        self.counts, self._edges = np.zeros(0), np.zeros(1)

    def display(self, values: np.ndarray) -> None:
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if values.size else (0, 1)
        if np.isclose(low, high):  # numpy cannot cut a range of a few rounding errors into bins
            low, high = low - (reach := abs(low) / 10 or 1), high + reach
        bins = int(np.clip(2 * len(values) ** 0.5, 5, 40))
        self.counts, self._edges = np.histogram(values, bins, (low, high))
        self.replot()

    def plot(self, figure: "Figure") -> None:
        figure.set_layout_engine("constrained")
        axes = figure.add_subplot(ylabel="Segments")
        axes.stairs(self.counts, self._edges, fill=True, color=LINE_COLOURS[0])
        axes.locator_params("y", integer=True)


class Profile(Plot):
    """One line with labelled axes."""

    def __init__(self, x_label: str, y_label: str, tip: str) -> None:
        super().__init__(110, tip)
        self._labels = {"xlabel": x_label, "ylabel": y_label}
        self.across = self.heights = np.zeros(0)

    def display(self, x: np.ndarray, y: np.ndarray) -> None:
        self.across, self.heights = x, y
        self.replot()

    def plot(self, figure: "Figure") -> None:
        figure.set_layout_engine("constrained")
        axes = figure.add_subplot(**self._labels)
        axes.plot(self.across, self.heights, color=LINE_COLOURS[0])
        axes.locator_params("y", integer=True)
        axes.set(xlim=(0, None), ylim=(0, None))


class SideView(Plot):
    """An RGB picture with depth down its side."""

    def __init__(self) -> None:
        tip = "The brightest voxels, seen from the side with the surface made level.\n"
        tip += "RSOM's low band is red, and its high band green."
        super().__init__(110, tip)
        self.picture: np.ndarray | None = None
        self._extent, self._unit = (0.0, 1.0, 1.0, 0.0), ""

    def display(self, picture: np.ndarray, width: float, depths: tuple[float, float], unit: str) -> None:
        self.picture, self._extent, self._unit = picture, (0, width, depths[1], depths[0]), unit
        self.replot()

    def plot(self, figure: "Figure") -> None:
        if self.picture is not None:
            figure.set_layout_engine("constrained")
            axes = figure.add_subplot(xlabel=f"Across ({self._unit})", ylabel=f"Depth ({self._unit})")
            axes.imshow((self.picture / 255) ** SIDE_VIEW_GAMMA, extent=self._extent)


class Curves(Plot):
    """Named series, each smoothed and on its own scale, with its latest value in the legend."""

    def __init__(self, tip: str) -> None:
        super().__init__(130, tip)
        self.series: dict[str, list[tuple[int, float]]] = {}  # steps and values

    def extend(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            if np.isfinite(value):
                self.series.setdefault(name, []).append((step, value))
        longest = max(map(len, self.series.values()), default=0)
        if longest < 10 or longest % 10 == 0:  # plotting every step would slow training down
            self.replot()

    def plot(self, figure: "Figure") -> None:
        axes = figure.add_axes((0.01, 0.42, 0.96, 0.56), yticks=[])
        for colour, (name, points) in zip(LINE_COLOURS, self.series.items(), strict=False):
            parts = np.array_split(np.array(points), min(len(points), CURVE_POINTS))
            steps, means = np.transpose([part.mean(axis=0) for part in parts])
            axes.plot(steps, means / max(np.abs(means).max(), 1e-12), colour, label=f"{name} {means[-1]:.3g}")
        if self.series:
            tight: dict[str, Any] = {
                "borderpad": 0,
                "borderaxespad": 0,
                "handlelength": 1,
                "columnspacing": 0.6,
            }
            figure.legend(loc="lower center", ncols=2, frameon=False, handletextpad=0.3, **tight)


class Pictures(Plot):
    """Captioned grey pictures, from 0 to 1, side by side."""

    def __init__(self, tip: str) -> None:
        super().__init__(130, tip)
        self.images: dict[str, np.ndarray] = {}

    def display(self, pictures: Mapping[str, np.ndarray]) -> None:
        self.images = dict(pictures)
        self.replot(bool(pictures))

    def plot(self, figure: "Figure") -> None:
        figure.subplots_adjust(0, 0, 1, 1 - 18 / max(self.height(), 36), wspace=0.03)
        for at, (name, picture) in enumerate(self.images.items(), 1):
            axes = figure.add_subplot(1, len(self.images), at)
            axes.imshow(np.nan_to_num(picture), cmap="gray", vmin=0, vmax=1)
            axes.set_title(name.capitalize(), pad=3)
            axes.set_axis_off()
