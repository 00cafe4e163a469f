"""Normalising, resampling, tiling and running the networks. Torch is imported when a network is needed."""

from napari_vangan.inference.api import Segmentation, segment, segmenting
from napari_vangan.inference.tiling import TileDone

__all__ = ["Segmentation", "TileDone", "segment", "segmenting"]
