"""A figure for a paper: the scan and its vessels from above and from the side, and their distributions."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_vangan import io
from napari_vangan.pipeline.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# In inches. The figure spans two columns of a journal, 180 mm.
WIDTH, MARGIN, GAP, CAPTION, COLOUR_BAR, PLOTS = 7.09, 0.15, 0.12, 0.22, 0.75, 1.85
MAX_PANEL_HEIGHT = 3.3
STYLE: Any = [
    "default",
    {"font.size": 7, "pdf.fonttype": 42, "axes.spines.top": False, "axes.spines.right": False},
]


def figure_writer(result: Result) -> Callable[[Path], None]:
    """A function that writes the figure as PNG or PDF, by the path's suffix. It is drawn once for both."""
    drawn = cache(lambda: draw(result))

    def write(path: Path) -> None:
        from matplotlib import style

        with style.context(STYLE), io.atomic(path) as partial:
            drawn().savefig(partial, format=path.suffix[1:], dpi=300)

    return write


def draw(result: Result) -> "Figure":
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize
    from matplotlib.figure import Figure

    from napari_vangan.morphometry.projection import DEPTH_COLOURS

    rows, is_stack = _views(result), len(result.scan.shape) == 3
    width_um, heights_um = rows[0][0][2][0], [row[0][2][1] for row in rows]
    room = (WIDTH - 2 * MARGIN - GAP - COLOUR_BAR * is_stack) / 2
    inches_per_um = min(room / width_um, MAX_PANEL_HEIGHT / max(heights_um))
    panel, heights = width_um * inches_per_um, [side * inches_per_um for side in heights_um]
    height = 2 * MARGIN + CAPTION + sum(heights) + len(rows) * (CAPTION + GAP) + PLOTS
    figure = Figure(figsize=(WIDTH, height))

    def add(left: float, top: float, across: float, down: float) -> "Axes":
        return figure.add_axes((left / WIDTH, 1 - (top + down) / height, across / WIDTH, down / height))

    def caption(left: float, top: float, text: str, **options: Any) -> None:
        figure.text(left / WIDTH, 1 - (top - 0.06) / height, text, parse_math=False, **options)

    letters, top = iter("abcdefg"), MARGIN + CAPTION
    caption(MARGIN, top - 0.04, io.readable(result.name), size=9, weight="bold")
    for row, down in zip(rows, heights, strict=True):
        top += CAPTION
        for column, (title, picture, size_um) in enumerate(row):
            left = MARGIN + column * (room + GAP)
            _draw_view(add(left + (room - panel) / 2, top, panel, down), picture, size_um)
            caption(left, top, next(letters), size=9, weight="bold")
            caption(left + 0.16, top, title)
        top += down + GAP
    if is_stack:
        colours = ScalarMappable(Normalize(*result.depths.limits_um), DEPTH_COLOURS)
        first = MARGIN + 2 * CAPTION
        bar = add(MARGIN + 2 * (room + GAP), first, 0.1, min(top - GAP - first, max(heights[0], 1.5)))
        figure.colorbar(colours, cax=bar, label=_depth_label(result)).ax.invert_yaxis()
    third = (WIDTH - 2 * MARGIN) / 3
    plots = [add(MARGIN + at * third + 0.5, top + CAPTION, third - 0.65, PLOTS - 0.55) for at in range(3)]
    for at in range(3):
        caption(MARGIN + at * third, top + CAPTION, next(letters), size=9, weight="bold")
    _draw_distributions(plots, result)
    return figure


def _depth_label(result: Result) -> str:
    return "Depth below the surface (µm)" if result.depths.skin else "Depth (µm)"


def _views(result: Result) -> list[list[tuple[str, np.ndarray, tuple[float, float]]]]:
    """Rows of panels: each one's title, its picture, and its width and height in µm."""
    from napari_vangan.morphometry.projection import DEPTH_COLOURS, depth_projection, side_view

    depths, image = result.depths, np.asarray(result.scan.image())
    vessels, sides = result.measured_mask(), np.multiply(result.scan.shape, result.measurements.voxel_size)
    if vessels.ndim == 2:
        picture = np.nan_to_num(image.astype(np.float32), posinf=0, neginf=0)
        picture = (picture - picture.min()) / (np.ptp(picture) or 1)
        return [[("Picture", picture, (sides[1], sides[0])), ("Vessels", vessels, (sides[1], sides[0]))]]
    if result.acquisition and result.acquisition.vessels == "dark":
        image = np.nanmax(image) - image.astype(np.float32)
    down, across = np.delete(sides, depths.axis)
    skin = depths.skin
    from_above = [
        (
            "Scan from above" + ", under the epidermis" * bool(skin),
            depth_projection(image, depths, epidermis=False),
            (across, down),
        ),
        ("Vessels from above", depth_projection(vessels, depths), (across, down)),
    ]
    from_the_side = []
    for title, volume in (("Scan", image), ("Vessels", vessels)):
        grey = side_view(volume, depths) / 255
        hues = DEPTH_COLOURS(np.linspace(0, 1, len(grey)))[:, None, :3]
        title += " from the side" + ", surface levelled" * bool(skin)
        from_the_side.append((title, grey * hues, (across, len(grey) * depths.step_um)))
    return [from_above, from_the_side]


def _draw_view(axes: "Axes", picture: np.ndarray, size_um: tuple[float, float]) -> None:
    from matplotlib.ticker import MaxNLocator
    from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

    width, height = size_um
    axes.imshow(picture, cmap="gray", extent=(0, width, height, 0), aspect="auto", interpolation="none")
    axes.set_axis_off()
    length = MaxNLocator(10, steps=(1, 2, 5, 10)).tick_values(0, width)[1]
    label = f"{length / 1000:g} mm" if length >= 1000 else f"{length:g} µm"
    bar = AnchoredSizeBar(axes.transData, length, label, "lower right", color="white", pad=0.3, borderpad=0.3)
    bar.size_bar.get_children()[0].set_linewidth(2)
    bar.patch.set(facecolor="black", edgecolor="none", alpha=0.7)
    axes.add_artist(bar)


def _draw_distributions(plots: list["Axes"], result: Result) -> None:
    segments, profile = result.measurements.segments, result.measurements.depth_profile
    plots[0].hist(segments["diameter_um"], bins=25, weights=segments["length_um"] / 1000, color="0.35")
    plots[0].set(xlabel="Diameter (µm)", ylabel="Vessel length (mm)")
    plots[1].hist(segments["length_um"], bins=25, color="0.35")
    plots[1].set(xlabel="Segment length (µm)", ylabel="Segments")
    if len(profile):
        plots[2].plot(profile["depth_um"], profile["volume_fraction_percent"], color="0.2", linewidth=1)
        plots[2].set(xlabel=_depth_label(result), ylabel="Vessel volume fraction (%)", ylim=(0, None))
    else:
        plots[2].hist(result.measurements.nodes["branch_angle_deg"].dropna(), bins=24, color="0.35")
        plots[2].set(xlabel="Branch angle (°)", ylabel="Junctions")
