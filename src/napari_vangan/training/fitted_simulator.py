"""Fine-tuning's F: pictures of known vessels, as the user's scanner would take them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from napari_vangan import synth
from napari_vangan.settings import MODALITIES
from napari_vangan.synth.fields import log_uniform
from napari_vangan.training import folders, loop, patches, simulated
from napari_vangan.training.own_scanner import Response, Spectra, fit_response
from napari_vangan.training.own_scans import OwnScans
from napari_vangan.training.simulated import Label, Scene

LOOKS = 3
TRIALS = 4  # simulated scans that a response is fitted with
CANDIDATES, CHOICES = 20, 200  # networks that the trials are picked from, and picks that are compared
TRIAL_SIDE = 96
REPLAY = 0.12  # the share of patches from any scanner and tissue, so that the rest is not forgotten


class Look(NamedTuple):
    """One account of the user's scanner. There are several, since scans leave much of it open."""

    scanner: synth.Scanner
    response: Response


class Rehearsal(NamedTuple):
    """Vessels that training never sees."""

    scan: np.ndarray  # as the user's scanner would take it
    control: np.ndarray  # as a plain one would, with as much noise
    truth: np.ndarray


class FittedSimulator:
    """The vessels are `masks` if there are any, and are otherwise grown, with `diameters` if given.

    A plain scanner images them, the user's scanner's response is applied, and they are laid on the user's
    background. Run `fitting` first.
    """

    def __init__(
        self,
        own: OwnScans,
        masks: Sequence[folders.Stack],
        diameters: tuple[float, float] | None,
        modality: str,
        seed: int,
    ) -> None:
        self.own, self.masks, self.diameters, self.modality, self.seed = own, masks, diameters, modality, seed
        self.looks: list[Look] = []
        self.pool = patches.Pool(self._training_image, (seed, loop.rank(), 6), 60, 5, lead=5)
        self.replay = patches.Pool(
            lambda rng: simulated.random_pair(modality, rng), (seed, loop.rank(), 8), 30, 40, lead=2
        )

    def fitting(self) -> Iterator[float]:
        """Add each look in turn, yielding the share that is done."""
        own, rng = self.own, np.random.default_rng([self.seed, 7])
        real = Spectra.of([block / own.bright for block in own.blocks], own.vessels)
        candidates = [self._network(rng, TRIAL_SIDE, like_own=True) for _ in range(CANDIDATES)]
        shapes = np.array([_flat_tops(network.mask) for network in candidates])
        wanted = np.sum([_flat_tops(mask) for mask in own.vessels], 0)
        for _ in range(LOOKS):
            # Vessels that are flatter or wider than the trials' would be taken for blur.
            choices = np.array([rng.choice(CANDIDATES, TRIALS, replace=False) for _ in range(CHOICES)])
            totals = shapes[choices].sum(1)
            misfit = np.square(np.log(totals / totals[:, :1] * wanted[0] / wanted)).sum(1)
            networks = [candidates[index] for index in choices[misfit.argmin()]]
            self.looks.append(self._look(networks, real, rng))
            yield len(self.looks) / LOOKS

    def draw(
        self, step: int, shape: Sequence[int], rng: np.random.Generator, device: torch.device
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Scans, labels and modalities, for a shape of (count, z, y, x)."""
        count, depth, *lateral = shape
        sides = (min(depth, self.own.depth + self.own.depth % 2), *lateral)
        scans, labels = zip(*(self._patch(step, sides, rng) for _ in range(count)), strict=True)
        gain = torch.randn(count, 1, 1, 1, 1, device=device).mul(0.15).exp()
        modalities = torch.full((count,), MODALITIES.index(self.modality), device=device)
        return patches.batch(scans, device).mul_(gain), patches.batch(labels, device, torch.uint8), modalities

    def rehearsal(self, number: int) -> Rehearsal:
        own, rng = self.own, np.random.default_rng([self.seed, 10, number])
        scanner, response = self.looks[number % len(self.looks)]
        image, labels = self._imaged(self._network(rng, TRIAL_SIDE, like_own=True), scanner, rng)
        noise = np.float32(own.noise) * rng.standard_normal(image.shape, np.float32)
        return Rehearsal(
            own.recorded(self._as_bright(response(image, rng), labels), rng),
            np.maximum(self._as_bright(image, labels) + noise, own.floor),
            _is_vessel(labels),
        )

    def _look(self, networks: Sequence[synth.Network], real: Spectra, rng: np.random.Generator) -> Look:
        scanner = self._plain_scanner(rng)
        trials = [self._imaged(network, scanner, rng, skin=False) for network in networks]
        masks = [_is_vessel(labels) for _, labels in trials]

        def simulate(response: Response) -> Spectra:
            images = (self._as_bright(response(image, rng), labels) for image, labels in trials)
            return Spectra.of([self.own.recorded(image, rng) / self.own.bright for image in images], masks)

        return Look(scanner, fit_response(real, simulate))

    def _plain_scanner(self, rng: np.random.Generator) -> synth.Scanner:
        """It is sharp and sees widely, since a response can take detail away but cannot make it."""
        usual = synth.SCANNERS[self.modality]
        usual = replace(usual, noise=0, shot_noise=0, speckle=0, haze=0, focus=0.6, output="signed")
        scanner = replace(usual, penetration=usual.penetration * rng.uniform(0.8, 1.4), decay=self.own.decay)
        if self.own.envelope:
            aperture, low_cut = rng.uniform(35, 55), log_uniform(rng, 0.03, 0.1)
            return replace(scanner, aperture=aperture, low_cut=low_cut, output="envelope")
        return replace(scanner, aperture=max(usual.aperture, rng.uniform(55, 75)))

    def _network(self, rng: np.random.Generator, side: int, *, like_own: bool) -> synth.Network:
        own = self.own
        shape = (max(own.depth, 48), side, side)
        if self.masks:
            block = folders.mask_block(self.masks[int(rng.integers(len(self.masks)))], rng)
            return synth.Network.from_mask(patches.cut([block], shape, rng, vessels=block)[0], own.top, rng)
        diameters = self.diameters or (own.diameters if like_own else None)
        scene = simulated.tissue_scene(self.modality, rng)
        if not own.skin:
            vessels = simulated.random_vessels(self.modality, shape[0], rng, diameters)
            scene = Scene(scene.scanner, replace(vessels, top=own.top * rng.uniform(0.5, 1.2)))
        vessels = replace(scene.vessels, diameter=diameters or scene.vessels.diameter)
        if like_own:
            vessels = replace(vessels, kind="tree", fraction=own.fraction)
        return synth.grow(shape, vessels, rng, scene.tissue)

    def _imaged(
        self, network: synth.Network, scanner: synth.Scanner, rng: np.random.Generator, *, skin: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """An image with no background, and its labels."""
        scanner = replace(scanner, skin=log_uniform(rng, 0.1, 4) if skin and network.layers else 0)
        image, labels = simulated.imaged(network, scanner, self.modality, rng)
        slab = patches.random_box(image.shape, (self.own.depth, *image.shape[1:]), rng)
        return image[slab], labels[slab]

    def _as_bright(self, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
        inside = image[_is_vessel(labels)]
        return image * np.float32(
            self.own.bright / max(np.percentile(inside, 98), 0.05) if inside.size else 1
        )

    def _training_image(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        scanner, response = self.looks[rng.integers(len(self.looks))]
        scanner = replace(
            scanner,
            penetration=scanner.penetration * rng.lognormal(0, 0.15),
            decay=scanner.decay * rng.lognormal(0, 0.25),
            shadow=scanner.shadow * rng.lognormal(0, 0.6),
            contrast=rng.uniform(0, 0.3),
        )
        # The starting model may have misjudged the vessels, so half are of any width and kind.
        network = self._network(rng, simulated.SHAPE[1], like_own=rng.random() < 0.5)
        image, labels = self._imaged(network, scanner, rng)
        return self._as_bright(response(image, rng), labels), labels

    def _patch(self, step: int, sides: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
        if rng.random() < REPLAY:
            scan, labels, _, _ = self.replay.draw(step, rng)
            return patches.cut([scan, labels], sides, rng, labels)
        image, labels = self.pool.draw(step, rng)
        # Patches are not turned, since the scanner may differ from one direction to another.
        boxes = (patches.random_box(image.shape, sides, rng) for _ in range(2))
        box = max(boxes, key=lambda box: labels[box].any())
        scan = self.own.recorded(image[box] * np.float32(rng.lognormal(0, 0.25)), rng, box[0].start)
        return [patches.mirror_pad(each, sides) for each in (scan, labels[box])]


def _flat_tops(mask: np.ndarray) -> np.ndarray:
    """The number of voxels on top of a vessel, and of level pairs of those at a few distances."""
    tops = mask[1:] & ~mask[:-1]
    pairs = (
        np.count_nonzero(tops[:, lag:] & tops[:, :-lag])
        + np.count_nonzero(tops[..., lag:] & tops[..., :-lag])
        for lag in (2, 4, 8, 14)
    )
    return np.array([np.count_nonzero(tops), *pairs]) + 1


def _is_vessel(labels: np.ndarray) -> np.ndarray:
    return labels & int(Label.VESSEL) > 0
