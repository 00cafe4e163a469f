from itertools import islice

import numpy as np
import pytest
import torch

from napari_vangan import io
from napari_vangan.training import folders, simulator_fit
from napari_vangan.training.fitted_simulator import FittedSimulator


def test_the_search_finds_settings_that_a_description_gives_away():
    rng = np.random.default_rng(0)

    def describe(params):
        return np.log([params["noise"], params["focus"]])

    real = describe({"noise": 0.05, "focus": 2}) + rng.normal(0, 0.02, (30, 2))
    ((best, _),) = islice(simulator_fit.generations(real, describe, "rsom", rng), 500, 501)
    assert np.median([params["noise"] for params in best]) == pytest.approx(0.05, rel=0.2)
    assert np.median([params["focus"] for params in best]) == pytest.approx(2, rel=0.2)


def test_pairs_are_drawn_from_the_users_masks(scans, tmp_path):
    io.write_tiff(tmp_path / "full.tif", np.pad(np.ones((58, 58, 58), bool), 1), (20, 20, 20))
    stacks = [folders.Stack(scans / "mouse 0.tif", None)]
    pairs = FittedSimulator(stacks, [folders.Stack(tmp_path / "full.tif", None)], None, "pact", 0)
    rng = np.random.default_rng(0)
    pairs.settings = [simulator_fit.random_params("pact", rng)]
    inputs, labels, _ = pairs.draw(0, (4, 64, 32, 32), rng, torch.device("cpu"))
    assert inputs.shape == labels.shape == (4, 1, 32, 32, 32)
    assert (labels & 1).float().mean() > 0.5  # grown vessels never fill so much
