"""Files to and from arrays with a voxel size."""

from napari_vangan.io import formats
from napari_vangan.io.atomic import atomic
from napari_vangan.io.checks import NotAScanError, size_text
from napari_vangan.io.folders import Companions, find_label, find_scans, list_files
from napari_vangan.io.formats.nifti import write_nifti_mask
from napari_vangan.io.formats.omezarr import ome_zarr
from napari_vangan.io.masks import as_mask, is_mask, mask_of, read_mask
from napari_vangan.io.names import (
    REGION_SUFFIXES,
    fold_name,
    format_of,
    named_role,
    readable,
    scan_name,
    stem,
)
from napari_vangan.io.outlines import fill_between_slices, fill_outlines
from napari_vangan.io.reader import read, scan_files
from napari_vangan.io.regions import Region, as_region, read_region
from napari_vangan.io.scan import BANDS, Scan, combine_bands, depth_index
from napari_vangan.io.tissue import content_box, scanned_region
from napari_vangan.io.writers import write_csv, write_text, write_tiff

SUFFIXES = tuple(formats.suffixes())

__all__ = [
    "BANDS",
    "REGION_SUFFIXES",
    "SUFFIXES",
    "Companions",
    "NotAScanError",
    "Region",
    "Scan",
    "as_mask",
    "as_region",
    "atomic",
    "combine_bands",
    "content_box",
    "depth_index",
    "fill_between_slices",
    "fill_outlines",
    "find_label",
    "find_scans",
    "fold_name",
    "format_of",
    "is_mask",
    "list_files",
    "mask_of",
    "named_role",
    "ome_zarr",
    "read",
    "read_mask",
    "read_region",
    "readable",
    "scan_files",
    "scan_name",
    "scanned_region",
    "size_text",
    "stem",
    "write_csv",
    "write_nifti_mask",
    "write_text",
    "write_tiff",
]
