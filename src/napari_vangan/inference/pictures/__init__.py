"""Segmenting 2D pictures with VesselMorph. Torch is imported when a network is needed."""

from napari_vangan.inference.pictures.picture import Picture, field_of_view, prepare
from napari_vangan.inference.pictures.running import latents, segmenting_picture

__all__ = ["Picture", "field_of_view", "latents", "prepare", "segmenting_picture"]
