"""A scan of a synthetic network."""

import numpy as np

from napari_vangan.synth import absorbers, artefacts, light, sound
from napari_vangan.synth.fields import blur, grain
from napari_vangan.synth.network import Network
from napari_vangan.synth.scanner import Scanner


def simulate(network: Network, scanner: Scanner, seed: int | np.random.Generator = 0) -> np.ndarray:
    """A float32 scan in which a bright vessel is about 1."""
    rng, shape = np.random.default_rng(seed), network.shape
    fluence = light.fluence(network, scanner)
    pressure = light.lit_vessels(network, scanner, rng)
    absorbers.add_absorbers(pressure, network, scanner, rng)
    pressure *= fluence
    detector = sound.Detector(shape, scanner, rng)
    image = detector.image(pressure)
    if peak := _peak(image, network):
        image /= peak
    artefacts.add_ghosts(image, scanner, rng)
    if scanner.speckle:
        level = scanner.speckle * fluence ** rng.random()
        if network.layers:  # water has no absorbers
            level = level * (np.arange(shape[0])[:, None, None] > network.layers.surface)
        image += detector.speckle(rng) * level
    if scanner.backlash:
        artefacts.lag_return_lines(image, scanner.backlash)
    if scanner.breathing:
        image = artefacts.breathe(image, scanner.breathing, rng)

    # Noise enters before detection on some scanners and after it on others.
    early = scanner.output != "signed" and rng.random() < 0.25
    if early:
        image = sound.detect(image, scanner.output)
    if scanner.haze:
        image += artefacts.haze(shape, rng) * (scanner.haze * fluence ** rng.random())
    noise = np.sqrt(scanner.noise**2 + scanner.shot_noise**2 * np.abs(image)) if scanner.shot_noise else None
    image += grain(shape, scanner.noise_grain, rng) * (scanner.noise if noise is None else noise)
    if not early:
        image = sound.detect(image, scanner.output)

    if scanner.uneven_gain:
        image *= np.exp(scanner.uneven_gain * grain(shape, rng.uniform(20, 70), rng))
    image = blur(image, scanner.smoothing)
    if scanner.decibels:
        image = np.maximum(1 + np.log10(np.abs(image) + 1e-6) * (20 / scanner.decibels), 0)
    if scanner.gamma != 1:
        image = np.sign(image) * np.abs(image) ** scanner.gamma
    np.minimum(image, scanner.saturation, out=image)
    if scanner.levels:
        image = np.rint(image * scanner.levels) / scanner.levels
    if scanner.slice_step > 1:
        image = artefacts.sparse_slices(image, scanner.slice_step)
    if scanner.margin:
        image *= artefacts.field_of_view(shape, rng)
    return image.astype(np.float32, copy=False)


def _peak(image: np.ndarray, network: Network) -> float:
    values = np.abs(image[::2, ::2, ::2][network.depth[::2, ::2, ::2] > 0])
    return float(np.percentile(values, 98.5)) if values.size else 0
