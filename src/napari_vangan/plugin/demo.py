"""napari, open on a segmented sample."""

import napari

from napari_vangan.plugin import layers, reader


def open_viewer() -> napari.Viewer:
    """The window appears at once, and the sample is segmented in it."""
    viewer = napari.Viewer(title="VAN-GAN")
    layers.add_scan(viewer, reader.tumour_sample())
    viewer.dims.ndisplay = 3
    _, widget = viewer.window.add_plugin_dock_widget("napari-vangan", "Segment vessels")
    widget.segment.run_button.click()
    return viewer


def show() -> None:
    viewer = open_viewer()
    napari.run()
    del viewer
