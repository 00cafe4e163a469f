"""The layers that show what was measured: centrelines, junctions, the tissue, the skin and the depth map."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from napari.utils import Colormap
from napari.utils.colormaps import ensure_colormap
from qtpy.QtCore import QObject

from napari_vangan.plugin import layers, placement, scans
from napari_vangan.plugin.formatting import fitting_unit, number_text
from napari_vangan.plugin.segment.jobs import Jobs
from napari_vangan.plugin.segment.session import Session
from napari_vangan.plugin.segment.skin_layers import SkinLayers
from napari_vangan.plugin.segment.work import Measured

COLOURINGS = {
    "Diameter": "diameter_um",
    "Depth": "depth",
    "Length": "length_um",
    "Tortuosity": "tortuosity",
    "Component": "component",
}
SHADES = 64
LINE_WIDTH = 0.9  # voxels
TISSUE_COLOUR = "#f2d16b"
VESSEL_SHADE = 0.3  # of white: the least at which vessels are easy to see
SPARSE_SLICE = 0.25  # after segmenting, a slice with less than this share of the fullest one's vessel is left


@dataclass(frozen=True)
class Shown:
    """What the user has asked to see."""

    colour_by: str = "diameter_um"
    junctions: bool = False
    largest: bool = False
    tissue: bool = False
    skin: bool = False
    doubt: bool = False


@dataclass(frozen=True, eq=False)
class ColourKey:
    colours: np.ndarray
    low: str = ""
    high: str = ""


def line_steps(paths: list[np.ndarray], shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The paths' straight pieces, as a Vectors layer takes them, and the path that each is part of."""
    # A point beyond the last voxel's centre would give napari's slider one more slice.
    points = np.concatenate([np.zeros((0, len(shape))), *paths]).clip(0, np.subtract(shape, 1))
    owners = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    inner = np.flatnonzero(owners[:-1] == owners[1:])
    return np.stack([points[inner], points[inner + 1] - points[inner]], axis=1), owners[inner]


def shading(measured: Measured, by: str, steps: np.ndarray, owners: np.ndarray) -> tuple[Any, ColourKey]:
    """The colour of each piece of centreline, and what the colours mean."""
    colours = ensure_colormap("plasma").map(np.linspace(0.3, 1, SHADES))  # warm, to stand out from the mask
    if not measured.result.is_measured or not len(steps):
        return colours[SHADES // 2], ColourKey(colours[:0])
    measurements = measured.result.measurements
    if by == "depth":
        values = measurements.depths.at(steps[:, 0])
    else:
        values = measurements.segments[by].to_numpy(float)[owners]
    if by == "component":  # neighbours in number get distant hues
        return ensure_colormap("hsv").map(values * 25 % SHADES / SHADES), ColourKey(colours[:0])
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [1, 99]) if known.size else (0, 0)
    shares = np.nan_to_num((values - low) / max(high - low, 1e-9), nan=1).clip(
        0, 1
    )  # a ring's tortuosity is NaN
    unit, factor = fitting_unit(high, "" if by == "tortuosity" else "µm")
    key = ColourKey(colours, number_text(low * factor), f"{number_text(high * factor)} {unit}".strip())
    return colours[np.rint(shares * (SHADES - 1)).astype(int)], key


def _brighten_vessels(scan: Image, mask: np.ndarray) -> None:
    """Lower the layer's gamma if its vessels are too dim to check, as under a bright epidermis."""
    if scan.gamma == 1 and isinstance(scan.data, np.ndarray) and scan.data.shape == mask.shape:
        sample = (slice(None, None, 3),) * mask.ndim
        low, high = scan.contrast_limits
        shades = (scan.data[sample][mask[sample] != 0].astype(float) - low) / (high - low)
        if shades.size and 0 < (typical := np.nanpercentile(shades, 75)) < VESSEL_SHADE:
            scan.gamma = max(np.log(VESSEL_SHADE) / np.log(typical), 0.45)


class Overlays(QObject):
    def __init__(self, session: Session, jobs: Jobs) -> None:
        super().__init__(session)
        self._session, self._jobs, self._viewer, self._scan = session, jobs, session.viewer, session.layer
        self.shown = Shown()
        self.key = ColourKey(np.zeros((0, 4)))
        self._drawn_paths: object = None
        self._skin = SkinLayers(session)
        jobs.measured_anew.connect(self._draw)
        session.adopted.connect(self._adopted)

    def show(self, **choices: Any) -> None:
        before, self.shown = self.shown, replace(self.shown, **choices)
        if (before.colour_by, before.largest) != (self.shown.colour_by, self.shown.largest):
            self._drawn_paths = None
        self._draw()
        if self.shown.skin and not before.skin:
            self._skin.face()
        self._session.changed.emit()

    def segments_shown(self) -> np.ndarray:
        """Whether each row of the segments table is on show."""
        measured = self._jobs.measured
        if measured is None or not self.shown.largest or not measured.result.is_measured:
            return np.ones(len(measured.paths) if measured else 0, bool)
        return measured.result.measurements.segments["component"].to_numpy() == 1  # numbered from the largest

    def highlight(self, segment: int) -> None:
        if (measured := self._jobs.measured) is not None:
            path = measured.paths[segment]
            layer = layers.show_points(self._viewer, self._scan, "selected vessel", path, layers.TRUTH_COLOUR)
            placement.look_at(self._viewer, layer, path[len(path) // 2])

    def show_depth_map(self, view: tuple[np.ndarray, Any]) -> None:
        """Add the view from above, given as its colours and the `morphometry.Depths` behind them."""
        from napari_vangan.morphometry.projection import DEPTH_COLOURS

        (colours, depths), viewer, scan = view, self._viewer, self._scan
        # An RGB layer has no colour bar, so one invisible pixel carries it, and gives it a title.
        style = {
            "colormap": Colormap(DEPTH_COLOURS.colors, name="depth"),
            "contrast_limits": depths.limits_um,
        }
        bar = layers.add(viewer, scan, "depth scale", Image, np.full((2, 2), np.nan), ndim=2, **style)
        bar.name = f"Depth ({'µm' if placement.voxel_size(scan) else 'voxels'})"
        bar.colorbar.update({"position": "top_left", "size": (14, 220)})
        bar.name_overlay.update({"position": "top_left", "color": "white", "order": bar.colorbar.order + 1})
        bar.name_overlay.visible = bar.colorbar.visible = True
        picture = layers.add(viewer, scan, "depth map", Image, colours, ndim=2, rgb=True)
        picture.scale = np.delete(scan.scale[-3:], depths.axis)
        picture.events.visible.connect(lambda: setattr(bar, "visible", picture.visible))
        layers.look_from_above(viewer)

    def hide_depth_map(self) -> None:
        layers.remove(self._viewer, self._scan, "depth map", "depth scale")

    def _adopted(self) -> None:
        """Clear away what was drawn for the last result, and make sure that the new one can be seen."""
        layers.remove(self._viewer, self._scan, "skeleton", "junctions", "selected vessel", "doubt")
        self.hide_depth_map()
        if self._session.is_mask:
            if self._drawn_paths is not None:
                return  # it was read again, because the user is painting on it
            self._scan.visible = False  # its copy takes the corrections
        mask, dims = self._session.mask_layer, self._viewer.dims
        if mask is not None and not self._session.is_mask:
            for band in scans.bands(self._viewer, self._scan):
                _brighten_vessels(band, np.asarray(mask.data))
        if mask is not None and mask.ndim == 3 and dims.ndisplay == 2:
            (axis,) = {0, 1, 2} - {shown - (dims.ndim - 3) for shown in dims.displayed} or {0}
            sample = np.moveaxis(np.asarray(mask.data), axis, 0)[:, ::3, ::3]
            counts = np.count_nonzero(sample, axis=(1, 2))
            in_view = round(placement.to_voxel(self._viewer, mask, dims.point)[axis])
            if not 0 <= in_view < len(counts) or counts[in_view] < SPARSE_SLICE * counts.max():
                placement.show_slice(self._viewer, mask, axis, int(counts.argmax()))

    def _draw(self) -> None:
        if (measured := self._jobs.measured) is None:
            return
        if measured.paths is not self._drawn_paths or not layers.find(self._viewer, self._scan, "skeleton"):
            self._draw_centrelines(measured)
        self._draw_junctions(measured)
        self._draw_tissue(measured)
        self._draw_doubt(measured)
        self._skin.display(measured.result.skin if self.shown.skin else None)

    def _draw_centrelines(self, measured: Measured) -> None:
        steps, owners = line_steps(measured.paths, measured.result.scan.shape)
        kept = self.segments_shown()[owners]
        colours, self.key = shading(measured, self.shown.colour_by, steps[kept], owners[kept])
        layers.show_lines(self._viewer, self._scan, "skeleton", steps[kept], colours, LINE_WIDTH)
        layers.remove(self._viewer, self._scan, "selected vessel")
        self._drawn_paths = measured.paths

    def _draw_junctions(self, measured: Measured) -> None:
        if not self.shown.junctions or not measured.result.is_measured:
            layers.remove(self._viewer, self._scan, "junctions")
            return
        measurements = measured.result.measurements
        points = measurements.junctions
        if self.shown.largest:
            ends = measurements.segments.loc[self.segments_shown(), ["start_node", "end_node"]].to_numpy()
            points = points[np.isin(measurements.nodes.query("kind == 'junction'")["node"], ends)]
        layers.show_points(self._viewer, self._scan, "junctions", points, "red")

    def _draw_tissue(self, measured: Measured) -> None:
        if not self.shown.tissue:
            layers.remove(self._viewer, self._scan, "tissue")
            return
        tissue = np.ascontiguousarray(measured.result.tissue).view(np.uint8)
        style = {
            "colormap": layers.one_colour(TISSUE_COLOUR),
            "opacity": 0.18,
            "blending": "translucent_no_depth",
        }
        if (
            layer := layers.find(self._viewer, self._scan, "tissue")
        ) is None or layer.data.shape != tissue.shape:
            layer = layers.add(self._viewer, self._scan, "tissue", Labels, tissue, **style)
        else:
            layer.data = tissue
        layer.editable = False

    def _draw_doubt(self, measured: Measured) -> None:
        result = measured.result
        if not self.shown.doubt or result.probability is None:
            layers.remove(self._viewer, self._scan, "doubt")
            return
        from napari_vangan.proofreading import doubt_map

        doubt = doubt_map(result.probability, result.settings.threshold, result.edits)
        if (layer := layers.find(self._viewer, self._scan, "doubt")) is None:
            glow = Colormap([(1, 0, 0.6, 0), (1, 0.1, 0.7, 0.9)], name="doubt")
            options: dict[str, Any] = layers.ON_TOP | {"colormap": glow, "contrast_limits": (0, 255)}
            layers.add(self._viewer, self._scan, "doubt", Image, doubt, rgb=False, **options)
        else:
            layer.data = doubt
