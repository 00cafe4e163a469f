"""Teaching the picture acquisition networks, on photographs and simulated pictures through random cameras."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from scipy import ndimage
from skimage import measure
from torch.nn import functional

from napari_vangan.inference.devices import mixed_precision
from napari_vangan.inference.pictures import views
from napari_vangan.inference.pictures.levels import resized, scaled
from napari_vangan.models import picture_acquisition
from napari_vangan.synth.fields import log_uniform
from napari_vangan.training import loop, patches
from napari_vangan.training.optimisers import Optimiser
from napari_vangan.training.reports import Step
from napari_vangan.training.vesselmorph import cameras
from napari_vangan.training.vesselmorph.batches import example
from napari_vangan.training.vesselmorph.photographs import Example, Labelled, main_width
from napari_vangan.training.vesselmorph.supply import batch_size, supply, turned
from napari_vangan.training.vesselmorph.textures import blur, grain

# For each kind of picture: its share of a batch, and the steps between new pictures.
KINDS = {
    "photograph": (0.42, 3),
    "angiogram": (0.15, 9),
    "photoacoustic": (0.15, 10),
    "fluorescent": (0.13, 12),
    "projection": (0.15, 10),
}
BATCH = 8  # pictures, each of which gives a thumbnail and a few views
VIEWS = 4
THUMBNAILS = 4  # made of each picture
SCENE = 160  # the side at which a thumbnail's camera is simulated


def lit(colours: np.ndarray) -> np.ndarray:
    """The field of view of a (3, y, x) photograph with a black surround."""
    pieces = measure.label(ndimage.uniform_filter(colours.max(0), 3) < 0.045)
    return ~np.isin(pieces, np.setdiff1d(pieces[[0, 0, -1, -1], [0, -1, 0, -1]], [0]))


def on_black(colours: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A (3, y, x) photograph with a black surround, shrunk, with its field of view as a fourth channel."""
    shape = scaled(inside.shape, 2 * SCENE / max(inside.shape))
    return np.stack([resized(layer, shape, smooth=True) for layer in (*(colours * inside), inside)])


def random_view(known: Example, width: float, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """A view at any size of bright vessels that are `width` across, and log2 of their width in it."""
    grey, label = known.grey, known.label
    zoom = float(np.clip(2 ** rng.normal(2, 1.05) / width, views.SIDE / len(grey) / 1.5, 3))
    (part,) = patches.cut([grey], [min(round(views.SIDE / zoom), n) for n in grey.shape], rng, label)
    part = resized(part, [min(n, views.SIDE) for n in scaled(part.shape, zoom)])
    if rng.random() < 0.5:  # or the grain of the noise would give the size away
        part = part + part.std() * log_uniform(rng, 0.03, 0.5) * rng.standard_normal(part.shape, np.float32)
    return views.as_view(part), float(np.log2(width * zoom))


def _cropped(photograph: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """All of a photograph, with more surround or less, or a crop. Its colours are changed."""
    if rng.random() < 0.5:
        margins = rng.integers(0, rng.choice([8, 40, 90]), (2, 2)) * (rng.random((2, 1)) < 0.7)
        photograph = np.pad(photograph, [(0, 0), *margins])
    else:
        size = (np.array(photograph.shape[1:]) * rng.uniform(0.25, 0.95) * rng.uniform(0.8, 1, 2)).astype(int)
        photograph = photograph[:, *patches.random_box(photograph.shape[1:], size, rng)]
    layers = np.stack([resized(layer, (SCENE, SCENE), smooth=True) for layer in photograph])
    layers = np.rot90(layers[..., :: rng.choice([1, -1])], int(rng.integers(4)), (1, 2))
    light, inside = layers[:3], layers[3]
    light = (light + rng.uniform(0, 1) ** 2 * (light.mean(0) - light)) * rng.lognormal(0, 0.3, (3, 1, 1))
    if rng.random() < 0.12:
        light = (light.max() * rng.uniform(1, 1.3) * inside - light) / 1.3
    return light / max(light.max(), 0.3) * rng.uniform(0.5, 1.2), inside


def _coloured(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Part of a simulated picture in a colour scale. Its tissue may fade out, which makes no surround."""
    (grey,) = patches.cut([grey], (np.array(grey.shape) * rng.uniform(0.35, 1, 2)).astype(int), rng)
    grey = resized(grey, (SCENE, SCENE), smooth=True)
    grey = np.maximum(grey - np.percentile(grey, rng.choice([0, 0, 30, 70])), 0)
    if rng.random() < 0.45:
        away = np.hypot(*(np.indices(grey.shape) / SCENE - rng.uniform(0.35, 0.65, (2, 1, 1))))
        body = away + rng.uniform(0.02, 0.12) * grain(grey.shape, 15, rng) < rng.uniform(0.25, 0.55)
        grey = grey * blur(body.astype(np.float32), log_uniform(rng, 2, 14))
    grey = grey / (grey.max() or 1)
    return grey ** rng.lognormal(0, 0.6 * (rng.random() < 0.5), (3, 1, 1))


def random_thumbnail(
    photographs: Sequence[np.ndarray], grey: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A thumbnail of a photograph or of `grey`, and the share of each pixel that is in the field of view."""
    if grey is None or rng.random() < 0.25:
        light, inside = _cropped(photographs[int(rng.integers(len(photographs)))], rng)
        light, inside = cameras.photographed(light, inside, rng, stopped=0.35)
    else:
        light, inside = _coloured(grey, rng), np.ones((SCENE, SCENE), np.float32)
        if rng.random() < 0.3:  # a stop shows only where the background does
            light, inside = cameras.photographed(light + rng.uniform(0.1, 0.5), inside, rng, stopped=0.7)
    light = cameras.recorded(np.minimum(light, 1), log_uniform(rng, 0.02, 0.15), rng)
    if rng.random() < 0.3:
        light = light.mean(0, keepdims=True) if rng.random() < 0.5 else light[1:2]
    small = views.thumbnail(-light if rng.random() < 0.12 else light)
    return small, resized(inside, small.shape[1:], smooth=True)


def _lessons(
    sources: Sequence[Labelled], photographs: Sequence[np.ndarray], kind: str, rng: np.random.Generator
) -> np.ndarray:
    """A row for each thumbnail of a new picture: it and its field of view, then views and their widths."""
    while (known := example(sources, kind, rng)).label.mean() < 0.005:
        continue
    width, rows = main_width(known.label > 0.5), []
    for _ in range(THUMBNAILS):
        outlined = random_thumbnail(photographs, None if kind == "photograph" else known.grey, rng)
        seen = zip(*(random_view(known, width, rng) for _ in range(2 * VIEWS)), strict=True)
        rows.append(np.concatenate([np.ravel(part) for part in (*outlined, *seen)]))
    return np.array(rows, np.float16)


class Acquisitions(loop.Recipe):
    stage = "Learning how pictures are taken"

    def __init__(
        self,
        sources: Sequence[Labelled],
        photographs: Sequence[np.ndarray],
        device: torch.device,
        seed: int,
        workers: int = 0,
    ) -> None:
        """`photographs` are from `on_black`."""
        torch.manual_seed(seed)
        self.device = device
        self.config = {"method": "vesselmorph", "pictures": len(sources)}
        self.networks = picture_acquisition.networks().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimisers = {
            name: Optimiser(net, 0.005, clip=1, muon=True) for name, net in self.networks.items()
        }
        steps_each = {kind: steps for kind, (_, steps) in KINDS.items()}
        self.supply = supply(partial(_lessons, sources, photographs), steps_each, seed, device, workers)

    def step(self, index: int, done: float, rng: np.random.Generator) -> Step:
        kinds = rng.choice(list(KINDS), batch_size(BATCH, self.device), p=[p for p, _ in KINDS.values()])
        rows = torch.stack([self.supply.draw(kind, index, rng)[rng.integers(THUMBNAILS)] for kind in kinds])
        sizes = [4 * views.THUMBNAIL**2, 2 * VIEWS * views.SIDE**2, 2 * VIEWS]
        outlined, seen, width = rows.float().split(sizes, 1)
        way, half = int(rng.integers(8)), slice(int(rng.integers(2)), None, 2)
        outlined = turned(outlined.unflatten(1, (4, views.THUMBNAIL, -1)), way)
        seen, width = turned(seen.reshape(-1, 1, views.SIDE, views.SIDE)[half], way), width.flatten()[half]
        bright = torch.randint_like(width, 2)
        seen = seen * ((2 * bright - 1) * (0.1 * torch.randn_like(width)).exp()).view(-1, 1, 1, 1)
        with mixed_precision(self.device):
            reading, outline = self.networks["vessels"](seen), self.networks["outline"](outlined[:, :3])
        terms = {
            "contrast": functional.binary_cross_entropy_with_logits(reading.bright, bright),
            # The likelihood under a Laplace distribution, which teaches each view how sure to be.
            "width": ((reading.width - width).abs() / reading.spread.exp() + reading.spread).mean(),
            "outline": functional.binary_cross_entropy_with_logits(outline, outlined[:, 3:]),
        }
        factor = loop.lr_factor(done, index, decay_from=0.3, warm_up=50)
        self.optimisers["vessels"].step(terms["contrast"] + 0.5 * terms["width"], factor)
        self.optimisers["outline"].step(terms["outline"], factor)
        return Step(index, {name: term.item() for name, term in terms.items()})
