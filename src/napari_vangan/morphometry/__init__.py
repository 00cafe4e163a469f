"""From a vessel mask to its skeleton, graph and measurements."""

from napari_vangan.morphometry.measurements import Measurements, check_size, measure, measuring, skeletonize
from napari_vangan.morphometry.summary import HEADLINE

__all__ = ["HEADLINE", "Measurements", "check_size", "measure", "measuring", "skeletonize"]
