"""The earlier name of `scan_files`."""

from napari_vangan.io.formats.matlab import _band_files as band_files

__all__ = ["band_files"]
