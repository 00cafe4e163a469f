"""Files to and from arrays with a voxel size."""

from napari_vangan.io.scan import Scan

__all__ = ["Scan"]
