"""Fitting the simulator's settings to the user's scans, by a genetic algorithm."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, fields
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from napari_vangan import synth
from napari_vangan.training import simulated

SimulatorParams = dict[str, Any]  # the fields of a scanner and of its vessels, and "tissue"
ISLANDS = 3  # searched apart, since quite different settings can give scans of one look
FIRST_TRIES = 120
PARENTS = 12
KEPT = 6


class Match(NamedTuple):
    settings: list[SimulatorParams]
    mismatch: float  # how far their scans are from the real ones, if the real ones are 1 from each other


def random_params(modality: str, rng: np.random.Generator) -> SimulatorParams:
    scene = simulated.any_scene(modality, rng)
    more = {"margin": False, "tissue": scene.tissue and asdict(scene.tissue)}
    return json.loads(json.dumps(asdict(scene.scanner) | asdict(scene.vessels) | more))  # as it is stored


def scene_of(params: SimulatorParams) -> simulated.Scene:
    """A field that `params` lacks, as those of a format 1 checkpoint do, keeps its default."""

    def made(kind: Any) -> Any:
        return kind(**{field.name: params[field.name] for field in fields(kind) if field.name in params})

    tissue = params.get("tissue")
    return simulated.Scene(made(synth.Scanner), made(synth.Vessels), tissue and synth.Tissue(**tissue))


def crossover(parents: Sequence[SimulatorParams], modality: str, rng: np.random.Generator) -> SimulatorParams:
    """Each value comes from one of two parents or, now and then, is drawn afresh."""
    sources = [*(parents[i] for i in rng.integers(len(parents), size=2)), random_params(modality, rng)]
    picks = rng.choice(3, len(sources[-1]), p=[0.62, 0.26, 0.12])
    return {
        name: sources[pick][name]
        for name, pick in zip(sources[-1], picks, strict=True)
        if name in sources[pick]
    }


def generations(
    real: np.ndarray,
    describe: Callable[[SimulatorParams], np.ndarray],
    modality: str,
    rng: np.random.Generator,
) -> Iterator[Match]:
    """Try settings without end, yielding the best so far. `real` has a description of each real block."""
    tried: list[SimulatorParams] = []
    descriptions, distances = [], np.empty(0)
    for index in count():
        if index < FIRST_TRIES:
            tried.append(random_params(modality, rng))
        else:
            island = _ranked(distances, index % ISLANDS)[:PARENTS]
            tried.append(crossover([tried[i] for i in island], modality, rng))
        descriptions.append(describe(tried[-1]))
        if index < FIRST_TRIES and (index == 0 or index % 20 == 19):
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
