"""The graph as GraphML, and a one-page figure."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from napari_vangan.io import atomic
from napari_vangan.morphometry.measurements import Measurements
from napari_vangan.morphometry.metrics import HEADLINE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

A4 = (8.27, 11.69)


def write_graphml(path: str | os.PathLike[str], measured: Measurements) -> None:
    """Nodes and edges carry the columns of `nodes` and `segments`. Undefined values are left out."""
    import networkx as nx

    graph = nx.MultiGraph()
    for row in _rows(measured.nodes):
        graph.add_node(row.pop("node"), **row)
    for row in _rows(measured.segments):
        graph.add_edge(row.pop("start_node"), row.pop("end_node"), key=row["segment"], **row)
    with atomic(Path(path)) as partial, partial.open("wb") as file:
        nx.write_graphml(graph, file, named_key_ids=True)


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{key: value for key, value in row.items() if pd.notna(value)} for row in table.to_dict("records")]


def write_figure(path: str | os.PathLike[str], measured: Measurements, mask: Any, title: str) -> None:
    """An A4 page: mask, centrelines, distributions and headline metrics. The suffix picks the format."""
    from matplotlib import style
    from matplotlib.figure import Figure

    path = Path(path)
    with style.context(["default", {"font.size": 8, "axes.spines.top": False, "axes.spines.right": False}]):
        figure = Figure(figsize=A4, layout="constrained")
        figure.get_layout_engine().set(rect=(0.04, 0.03, 0.92, 0.94))  # type: ignore[union-attr, call-arg]
        figure.suptitle(title, fontsize=13, parse_math=False)
        pictures, plots, numbers = figure.subfigures(3, squeeze=False, height_ratios=(4, 4.2, 2.2))[:, 0]
        left, right = pictures.subplots(1, 2, sharex=True, sharey=True)
        _draw_mask(left, measured, mask)
        _draw_centrelines(right, measured)
        _draw_distributions(plots.subplots(2, 2).ravel(), measured)
        _draw_numbers(numbers.subplots(), measured)
        with atomic(path) as partial:
            figure.savefig(partial, format=path.suffix[1:].lower(), dpi=200)


def _draw_mask(axes: "Axes", measured: Measurements, mask: Any) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    from napari_vangan.morphometry.projection import DEPTH_COLOURS, depth_projection

    dy, dx = np.array(measured.voxel_size[-2:]) / 1e3
    height, width = mask.shape[-2:]
    axes.imshow(depth_projection(mask), extent=(-dx / 2, (width - 0.5) * dx, (height - 0.5) * dy, -dy / 2))
    axes.set(title="Vessels", xlabel="x (mm)", ylabel="y (mm)")
    if mask.ndim == 3:
        depths = ScalarMappable(Normalize(0, max(len(mask) - 1, 1) * measured.voxel_size[0]), DEPTH_COLOURS)
        axes.figure.colorbar(depths, ax=axes, location="bottom", label="Depth (µm)")


def _draw_centrelines(axes: "Axes", measured: Measurements) -> None:
    from matplotlib.collections import LineCollection

    scale = np.array(measured.voxel_size[:-3:-1]) / 1e3
    axes.set(title="Centrelines", xlabel="x (mm)", facecolor="black", aspect="equal")
    if not measured.paths:
        return
    diameters = measured.segments["diameter_um"].to_numpy()
    lines = LineCollection(
        [path[:, :-3:-1] * scale for path in measured.paths], cmap="spring", linewidths=0.7
    )
    lines.set_array(diameters)
    lines.set_clim(0, np.percentile(diameters, 99))
    axes.add_collection(lines, autolim=False)
    axes.figure.colorbar(lines, ax=axes, location="bottom", label="Diameter (µm)", extend="max")


def _draw_distributions(panels: np.ndarray, measured: Measurements) -> None:
    segments, depth = measured.segments, measured.depth_profile
    lengths = segments["length_um"]
    panels[0].hist(segments["diameter_um"], bins=30, weights=lengths / 1e3)
    panels[0].set(xlabel="Diameter (µm)", ylabel="Length (mm)")
    panels[1].hist(lengths, bins=30)
    panels[1].set(xlabel="Segment length (µm)", ylabel="Segments")
    panels[2].hist(segments["tortuosity"].dropna().clip(1, 2), bins=30, range=(1, 2))
    panels[2].set(xlabel="Tortuosity (the last bar includes all over 2)", ylabel="Segments")
    if len(depth):
        panels[3].plot(depth["depth_um"], depth["volume_fraction_percent"])
        panels[3].set(xlabel="Depth (µm)", ylabel=HEADLINE["volume_fraction_percent"], ylim=(0, None))
    else:
        panels[3].hist(measured.nodes["branch_angle_deg"].dropna(), bins=24, range=(0, 120))
        panels[3].set(xlabel="Branch angle (°)", ylabel="Junctions")


def _draw_numbers(axes: "Axes", measured: Measurements) -> None:
    rows = [
        (label, _text(measured.summary[key])) for key, label in HEADLINE.items() if key in measured.summary
    ]
    rows.append(("Voxel size (µm)", " × ".join(f"{side:.4g}" for side in measured.voxel_size)))
    height = (len(rows) + 1) // 2
    for number, (label, value) in enumerate(rows):
        column, row = divmod(number, height)
        axes.text(0.54 * column, 0.85 - 0.9 * row / height, label, fontsize=9)
        axes.text(0.54 * column + 0.46, 0.85 - 0.9 * row / height, value, fontsize=9, ha="right")
    axes.set_axis_off()


def _text(value: float) -> str:
    if np.isnan(value):
        return "not defined"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
