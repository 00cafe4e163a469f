"""Where light is absorbed: the initial pressure of a photoacoustic scan, or a microscope's emission."""

import numba
import numpy as np

from napari_vangan.synth.fields import blur, grain
from napari_vangan.synth.network import Network
from napari_vangan.synth.scanner import Scanner


def lit_vessels(network: Network, scanner: Scanner, rng: np.random.Generator) -> np.ndarray:
    """Each vessel voxel's brightness, before the loss of light in tissue."""
    sharpness = rng.choice([1, 1000])  # partial volumes, or whole voxels
    blood = np.clip(network.depth * np.float32(sharpness) + 0.5, 0, 1)
    inside = blood > 0
    light = np.ones(np.count_nonzero(inside), np.float32)
    if np.isfinite(scanner.penetration):
        above = _blood_above(blood, np.exp(-1 / scanner.shadow))
        scattered = blur(above, (0, 1, 1)) if rng.random() < 0.3 else above
        direct = np.exp(-scattered[inside] / scanner.penetration)
        around = np.exp(-np.maximum(network.depth[inside], 0) / scanner.penetration)
        light = scanner.glow + (1 - scanner.glow) * (direct + scanner.diffuse * (around - direct))
    shade = scanner.contrast * network.tones[inside]
    if scanner.texture:
        shade += scanner.texture * grain(network.shape, rng.uniform(0.7, 4, 3), rng)[inside]
    blood[inside] *= light * np.exp(shade)
    return blood


def fluence(network: Network, scanner: Scanner) -> np.ndarray:
    """The light left at each voxel, shaped to multiply a volume. Water takes none."""
    surface = network.layers.surface if network.layers else np.float32(network.top)
    below = np.arange(network.shape[0], dtype=np.float32)[:, None, None] - surface
    return np.exp(np.maximum(below, 0) / np.float32(-scanner.decay))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _blood_above(blood: np.ndarray, lasting: float) -> np.ndarray:
    """The thickness of blood over each voxel. In tissue, scattered light fills a shadow back in."""
    above = np.zeros_like(blood)
    for z in range(1, blood.shape[0]):
        for y in range(blood.shape[1]):
            for x in range(blood.shape[2]):
                last, here = above[z - 1, y, x], blood[z - 1, y, x]
                above[z, y, x] = last + here if here > 0 else last * lasting * (last > 1e-3)
    return above
