import multiprocessing
from contextlib import closing

import numpy as np
import pytest
import torch
from PIL import Image

import napari_vangan as vg
from napari_vangan import synth
from napari_vangan.models import catalog, storage
from napari_vangan.progress import finish
from napari_vangan.training import vesselmorph
from napari_vangan.training.reports import Step
from napari_vangan.training.vesselmorph import acquisition, batches, recipe, run, supply

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def few_pictures(monkeypatch):
    monkeypatch.setattr(supply, "LEAD", 2)


@pytest.fixture
def labelled(tmp_path):
    sample = synth.sample("pact", (16, 128, 128), 0, diameter=(3, 8))
    Image.fromarray((sample.scan.max(0).clip(0, 1) * 255).astype(np.uint8)).save(tmp_path / "eye.png")
    Image.fromarray(sample.mask.any(0)).save(tmp_path / "eye_truth.png")
    return tmp_path


@pytest.mark.slow
def test_vesselmorph_goes_through_its_three_stages(labelled):
    steps = []
    work = vesselmorph.training(labelled, labelled / "out", steps=9)
    path = finish(work, lambda step: isinstance(step.detail, Step) and steps.append(step))
    assert list(dict.fromkeys(next(iter(step.detail.losses)) for step in steps)) == list(recipe.STAGES)
    assert vg.segment(vg.read(labelled / "eye.png"), model=path).shape == (128, 128)


def test_vesselmorph_names_a_label_of_another_size(labelled):
    Image.fromarray(np.eye(50, dtype=bool)).save(labelled / "eye_truth.png")
    with pytest.raises(vg.InputError, match=r"eye_truth\.png"):
        finish(vesselmorph.training(labelled, labelled / "out", steps=1))


def test_patch_swapping_exchanges_squares_between_the_latents():
    torch.manual_seed(0)
    mixed = recipe.swapped(torch.stack([torch.zeros(8, 128, 128), torch.ones(8, 128, 128)], 1))
    assert (mixed.sum(1) == 1).all()
    assert mixed[:, 0].mean() == pytest.approx(recipe.SWAP_CHANCE, abs=0.1)


def test_training_can_go_on_from_a_model(labelled):
    start = catalog.resolve("vesselmorph", 2)
    path = finish(vesselmorph.training(labelled, labelled / "out", steps=1, synthetic=False, start=start))
    before, after = (storage.load(each)[1] for each in (start, path))
    assert torch.equal(before["fusion.stem.weight"], after["fusion.stem.weight"])
    assert not torch.equal(before["intensity.stem.weight"], after["intensity.stem.weight"])


@pytest.mark.parametrize("kind", batches.KINDS)
def test_every_kind_of_picture_is_brighter_where_it_is_labelled(labelled, kind):
    sources, gains = finish(run.reading(labelled)), []
    for seed in range(3):
        grey, label, inside, _ = batches.example(sources, kind, np.random.default_rng(seed))
        level, vessel = batches.levelled(grey, inside)[0], label > 0.5
        if vessel.any():
            gains.append(level[vessel].mean() - np.median(level[inside & ~vessel]))
    assert min(gains) > 0.1


def test_a_batch_follows_from_the_seed_and_the_step(labelled):
    sources = finish(run.reading(labelled))
    first, resumed = (batches.Batches(sources, False, 0, CPU) for _ in range(2))
    first.draw(0, np.random.default_rng(0))
    torch.testing.assert_close(*(each.draw(9, np.random.default_rng(9)) for each in (first, resumed)))


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_workers_supply_a_run_and_end_with_it(labelled):
    before, during = set(multiprocessing.active_children()), set()
    work = vesselmorph.training(labelled, labelled / "out", steps=2, synthetic=False, workers=1)
    assert finish(work, lambda _: during.update(multiprocessing.active_children())).exists()
    assert len(during - before) == 1
    assert set(multiprocessing.active_children()) <= before


def test_the_acquisition_networks_learn(labelled, monkeypatch):
    monkeypatch.setattr(acquisition, "KINDS", {"photograph": (1, 100)})
    monkeypatch.setattr(acquisition, "BATCH", 2)
    disc = np.hypot(*(np.indices((128, 128)) - 64)) < 60
    colours = np.float32([disc * level for level in (0.8, 0.4, 0.1)])
    photographs = [acquisition.on_black(colours, acquisition.lit(colours))]
    learner = acquisition.Acquisitions(finish(run.reading(labelled)), photographs, CPU, 0)
    with closing(learner.supply):
        first, *_, last = (learner.step(50, 0, np.random.default_rng(0)).losses for _ in range(8))
    assert last["outline"] < first["outline"]
    assert last["width"] < first["width"]
