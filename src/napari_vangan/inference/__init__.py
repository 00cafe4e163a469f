"""From an image to probabilities: how it is stored, normalising, resampling, tiling and devices.

Torch is imported when a network is needed.
"""

from napari_vangan.inference.acquisition import consensus
from napari_vangan.inference.api import identify, segment, segmenting
from napari_vangan.inference.segmentation import Segmentation
from napari_vangan.inference.tiling import TileDone

__all__ = ["Segmentation", "TileDone", "consensus", "identify", "segment", "segmenting"]
