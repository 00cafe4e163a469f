"""Normalising, resampling, tiling and running the networks. Torch is imported when a network is needed."""

from napari_vangan.inference.api import segment, segmenting
from napari_vangan.inference.tiling import TileDone

__all__ = ["TileDone", "segment", "segmenting"]
