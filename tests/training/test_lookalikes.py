from itertools import islice

import numpy as np
import pytest
import torch

from napari_vangan import io, synth
from napari_vangan.training import adapting, breeding, folders, quirks
from napari_vangan.training.lookalikes import Lookalikes


@pytest.fixture(scope="module")
def blocks():
    return [synth.sample("rsom", (48, 64, 64), seed, diameter=(3, 10)).scan for seed in range(12)]


def test_a_ghost_is_found_at_its_offset_and_none_is_made_up(blocks):
    ghosts = [((4, 0, -11), 1.0)]
    assert quirks.find_ghosts([quirks.with_ghosts(block, ghosts, 0.45) for block in blocks]) == ghosts
    assert quirks.find_ghosts(blocks) == []


def test_streaks_are_lifted_and_vessels_are_not(blocks):
    streaked = blocks[0].copy()
    streaked[40, 20] += 0.5
    along_x, along_y = quirks.pick_up(streaked)
    assert along_x[40, 20, 0] == pytest.approx(0.5, abs=0.05)
    along_x[40, 20] = 0
    assert max(np.abs(along_x).max(), np.abs(along_y).max()) < 0.1


def test_breeding_finds_settings_that_a_description_gives_away():
    rng = np.random.default_rng(0)

    def describe(genes):
        return np.array([np.log(genes["noise"]), np.log(genes["focus"]), genes["upside_down"]])

    real = describe({"noise": 0.05, "focus": 2, "upside_down": True}) + rng.normal(0, 0.02, (30, 3))
    ((best, _),) = islice(breeding.generations(real, describe, "rsom", rng), 500, 501)
    assert all(genes["upside_down"] for genes in best)
    assert np.median([genes["noise"] for genes in best]) == pytest.approx(0.05, rel=0.2)
    assert np.median([genes["focus"] for genes in best]) == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(
    ("quirk", "modality", "expected"),
    [(0, "rsom", adapting.MATCHED), (3, "rsom", adapting.UNMATCHED), (3, "microscopy", adapting.MATCHED)],
)
def test_unpaired_training_leads_only_where_no_setting_imitates_the_scans(quirk, modality, expected):
    rng = np.random.default_rng(0)

    def describe(genes):
        return np.array([np.log(genes["noise"]), 0]) + rng.normal(0, 0.3, 2)

    real = np.array([describe({"noise": 0.05}) for _ in range(30)]) + np.array([0, quirk])
    (match,) = islice(breeding.generations(real, describe, modality, rng), 200, 201)
    assert adapting.schedule_for(match, modality) is expected


def test_pairs_are_drawn_from_the_users_masks(scans, tmp_path):
    io.write_tiff(tmp_path / "full.tif", np.pad(np.ones((58, 58, 58), bool), 1), (20, 20, 20))
    stacks = [folders.Stack(scans / "mouse 0.tif", None)]
    pairs = Lookalikes(stacks, [folders.Stack(tmp_path / "full.tif", None)], None, "pact", 0)
    rng = np.random.default_rng(0)
    pairs.settings = [breeding.founder("pact", rng)]
    inputs, masks, _ = pairs.draw(0, (4, 64, 32), rng, torch.device("cpu"))
    assert inputs.shape == masks.shape == (4, 1, 32, 32, 32)
    assert masks.mean() > 0.5  # grown vessels never fill so much
