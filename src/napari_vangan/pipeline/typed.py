from napari_vangan.pipeline.voxel_sizes import MICRONS, UNIT, parse_voxel_size

__all__ = ["MICRONS", "UNIT", "parse_voxel_size"]
