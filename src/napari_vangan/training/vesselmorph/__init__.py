"""Training VesselMorph on labelled pictures. Torch is imported when training starts."""

from napari_vangan.training.vesselmorph.run import training

__all__ = ["training"]
