"""Segmenting 2D pictures with VesselMorph. Torch is imported when a network is needed."""

from napari_vangan.inference.pictures.picture import vessel_shade
from napari_vangan.inference.pictures.running import latents, segmenting_picture

__all__ = ["latents", "segmenting_picture", "vessel_shade"]
