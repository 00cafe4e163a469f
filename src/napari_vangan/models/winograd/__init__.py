"""Winograd's F(4, 3) convolution for processors that compute in float32 (Lavin and Gray 2016).

It takes an eighth of the multiplications of a 3×3×3 convolution and a quarter of those of a 3×3 one.
Torch has no such path on the CPU.
"""

from napari_vangan.models.winograd.convolution import convolve, convolve_tiles

__all__ = ["convolve", "convolve_tiles"]
