"""Files to and from arrays with a voxel size."""

from napari_vangan.io.atomic import atomic
from napari_vangan.io.folders import find_scans
from napari_vangan.io.margins import content_box, scanned_region
from napari_vangan.io.masks import as_mask, read_mask
from napari_vangan.io.names import SUFFIXES, scan_name
from napari_vangan.io.omezarr import ome_zarr
from napari_vangan.io.reader import read
from napari_vangan.io.regions import read_region
from napari_vangan.io.scan import Scan, combine_bands
from napari_vangan.io.writers import write_csv, write_text, write_tiff

__all__ = [
    "SUFFIXES",
    "Scan",
    "as_mask",
    "atomic",
    "combine_bands",
    "content_box",
    "find_scans",
    "ome_zarr",
    "read",
    "read_mask",
    "read_region",
    "scan_name",
    "scanned_region",
    "write_csv",
    "write_text",
    "write_tiff",
]
