"""Teaching the acquisition network, on simulated scans that are stored in every way."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from napari_vangan.inference import devices, views
from napari_vangan.models.acquisition import SCALES, Evidence
from napari_vangan.synth.fields import log_uniform
from napari_vangan.training import patches
from napari_vangan.training.simulated import MODALITY_SHARES, Pair

PLACES = 2  # in each scan
SCALE_SHARES = (0.5, 0.08, 0.2, 0.16, 0.06)
# Each leaves its own texture, and the scale must not be read from one alone.
INTERPOLATIONS = {"nearest": 0.06, "linear": 0.38, "bicubic": 0.2, "spline": 0.28, "quintic": 0.08}

Example = tuple[np.ndarray, list[int]]


def enlarged(pictures: np.ndarray, factor: float, mode: str, centred: bool) -> np.ndarray:
    """Each of (count, y, x) pictures. `centred` aligns the pixels' outer edges, and not their centres."""
    if mode == "bicubic":
        tensor = torch.from_numpy(pictures)[None]
        return functional.interpolate(tensor, scale_factor=factor, mode=mode, align_corners=not centred)[
            0
        ].numpy()
    order = {"nearest": 0, "linear": 1, "spline": 3, "quintic": 5}[mode]
    return np.stack(
        [ndimage.zoom(each, factor, order=order, grid_mode=centred, mode="nearest") for each in pictures]
    )


def stored_anyhow(pair: Pair, rng: np.random.Generator) -> Example:
    """Views of the scan turned, cropped, inverted and enlarged at random, and the index of each choice."""
    size = [int(rng.integers(24, 160)) if rng.random() < 0.25 else side for side in pair.scan.shape]
    if rng.random() < 0.12:
        size[rng.choice([0, 0, 1, 2])] = int(rng.integers(4, 24))
    scan = pair.scan[patches.random_box(pair.scan.shape, size, rng)]
    order, flips = rng.permutation(3), rng.choice([1, -1], 3)
    scan = scan[:: flips[0], :: flips[1], :: flips[2]].transpose(order)
    depth = 2 * int(np.argmin(order)) + int(flips[0] < 0)
    dark, scale = int(rng.random() < 0.35), int(rng.choice(len(SCALES), p=SCALE_SHARES))
    factor = SCALES[scale] * (rng.uniform(0.92, 1.08) if scale and rng.random() < 0.5 else 1)
    mode, centred = str(rng.choice(list(INTERPOLATIONS), p=list(INTERPOLATIONS.values()))), rng.random() < 0.6
    fresh_noise = log_uniform(rng, 0.02, 1.5) * (scale > 0 and rng.random() < 0.25)  # or rounding

    def view(place: Sequence[float], axis: int) -> np.ndarray:
        pictures = views.project(
            scan, place, axis, math.ceil(views.SIDE / factor), math.ceil(views.THICKNESS / factor)
        )
        if scale:
            noise = fresh_noise * np.median(np.abs(np.diff(pictures[0])))
            pictures = enlarged(pictures, factor, mode, centred)[:, : views.SIDE, : views.SIDE]
            if noise:  # the largest of eight normal values is 1.42 on average, with a spread of 0.61
                pictures = (
                    pictures + noise * rng.normal([0, 1.42, -1.42], [1, 0.61, 0.61], pictures.T.shape).T
                )
        return views.as_view(-pictures[[0, 2, 1]] if dark else pictures)

    places = views.striking_places(scan[::2, ::2, ::2], rng.random(PLACES))
    return np.array([[view(place, axis) for axis in range(3)] for place in places]), [
        pair.modality,
        depth,
        dark,
        scale,
    ]


def acquisition_loss(
    network: Callable[[Tensor], Evidence], examples: Sequence[Example], device: torch.device
) -> Tensor:
    """The sum of the four choices' cross-entropies."""
    pictures, answers = zip(*examples, strict=True)
    with devices.mixed_precision(device):
        evidence = network(torch.from_numpy(np.stack(pictures)).to(device))
    # With the training shares added here, the network's own logits favour no modality and no scale.
    evidence = evidence._replace(
        modality=evidence.modality + torch.tensor(list(MODALITY_SHARES.values()), device=device).log(),
        scale=evidence.scale + torch.tensor(SCALE_SHARES, device=device).log(),
    )
    truths = torch.tensor(answers, device=device).T
    return torch.stack([functional.cross_entropy(*each) for each in zip(evidence, truths, strict=True)]).sum()
