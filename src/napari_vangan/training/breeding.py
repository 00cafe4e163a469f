"""Breeding the simulator's settings until its scans look like the user's."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from napari_vangan.training import simulated

Genes = dict[str, Any]  # the fields of a scanner and of its vessels, and "upside_down"
ISLANDS = 3  # bred apart, since quite different settings can give scans of one look
FOUNDERS = 120
PARENTS = 12
KEPT = 6


class Match(NamedTuple):
    settings: list[Genes]
    mismatch: float  # how far their scans are from the real ones, if the real ones are 1 from each other


def founder(modality: str, rng: np.random.Generator) -> Genes:
    scene = simulated.random_scene(modality, rng)
    more = {"margin": False, "upside_down": bool(rng.random() < 0.25)}
    return json.loads(json.dumps(asdict(scene.scanner) | asdict(scene.vessels) | more))  # as it is stored


def child(parents: Sequence[Genes], modality: str, rng: np.random.Generator) -> Genes:
    sources = [*(parents[i] for i in rng.integers(len(parents), size=2)), founder(modality, rng)]
    picks = rng.choice(3, len(sources[-1]), p=[0.62, 0.26, 0.12])
    return {name: sources[pick][name] for name, pick in zip(sources[-1], picks, strict=True)}


def generations(
    real: np.ndarray, describe: Callable[[Genes], np.ndarray], modality: str, rng: np.random.Generator
) -> Iterator[Match]:
    """Try settings without end, yielding the best so far. `real` has a description of each real block."""
    tried: list[Genes] = []
    descriptions, distances = [], np.empty(0)
    for index in count():
        if index < FOUNDERS:
            tried.append(founder(modality, rng))
        else:
            island = _ranked(distances, index % ISLANDS)[:PARENTS]
            tried.append(child([tried[i] for i in island], modality, rng))
        descriptions.append(describe(tried[-1]))
        if index < FOUNDERS and (index == 0 or index % 20 == 19):
            distance, from_half = (_metric(part, np.std(descriptions, axis=0)) for part in (real, real[::2]))
            usual = np.median(from_half(real[1::2])) + 1e-6
            distances = distance(np.array(descriptions))
        else:
            distances = np.append(distances, distance(descriptions[-1]))
        best = np.concatenate([_ranked(distances, island)[:KEPT] for island in range(ISLANDS)])
        kept = best[distances[best] <= 1.5 * np.percentile(distances[best], 20)]
        mismatch = from_half(np.array([descriptions[i] for i in kept])).mean() / usual
        yield Match([tried[i] for i in kept], float(mismatch))


def _ranked(distances: np.ndarray, island: int) -> np.ndarray:
    return island + ISLANDS * np.argsort(distances[island::ISLANDS])


def _metric(real: np.ndarray, spread: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Mahalanobis' distance: what varies among the real blocks is their vessels, and counts for less."""
    spread = spread + 1e-3
    weights = np.linalg.inv(np.cov((real / spread).T) + 0.05 * np.eye(len(spread)))

    def distance(descriptions: np.ndarray) -> np.ndarray:
        gaps = (descriptions - real.mean(0)) / spread
        return (gaps @ weights * gaps).sum(-1)

    return distance
