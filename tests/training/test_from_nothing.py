import subprocess
import sys

import numpy as np
import pytest
import torch

import napari_vangan as vg
from napari_vangan import io, synth
from napari_vangan.inference import paper
from napari_vangan.models import storage
from napari_vangan.progress import finish
from napari_vangan.training import folders, pairs, scratch, unpaired
from napari_vangan.training.objective import Objective
from napari_vangan.training.reports import Step


def steps_of(work):
    seen = []
    path = finish(work, lambda step: isinstance(step.detail, Step) and seen.append(step))
    return path, seen


def test_the_split_is_the_papers():
    parts = folders.split(range(100), 0)
    assert [len(part) for part in parts] == [72, 18, 10]
    assert sorted(item for part in parts for item in part) == list(range(100))


def test_the_light_is_read_from_the_vessels_and_bridges_depths_with_none():
    block = np.zeros((90, 20, 20), np.float32)
    block[10::10, 5] = np.exp(-np.arange(8) / 4)[:, None]
    light = unpaired.light_in(block)[:, 0, 0]
    assert light[0] == pytest.approx(1, abs=0.01)
    assert light[25:70:10] == pytest.approx(block[30:80:10, 5, 0], rel=0.1)


@pytest.mark.slow
def test_each_ablation_switch_changes_its_own_loss(scans, tmp_path):
    def first(**switch):
        work = scratch.training_unpaired(
            scans, tmp_path / str([*switch]), objective=Objective(**switch), steps=1
        )
        return steps_of(work)[1][0].detail.losses

    full = first(cycle=10)
    for switch, network in (("reconstruction", "F"), ("topology", "G")):
        without = first(**{switch: False})
        assert without[network] < full[network]
        assert without["Dx"] == pytest.approx(full["Dx"], rel=1e-3)
    assert first(noise=False)["Dx"] != pytest.approx(full["Dx"], rel=1e-3)


@pytest.mark.slow
def test_the_paper_preset_trains_on_unpaired_masks_and_segments(scans, tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "WINDOW", 32)
    (tmp_path / "masks").mkdir()
    io.write_tiff(tmp_path / "masks" / "other.tif", synth.sample("rsom", (40, 40, 40), 9).mask, None)
    work = scratch.training_unpaired(
        scans, tmp_path / "out", labels=tmp_path / "masks", preset="paper", steps=1
    )
    path, steps = steps_of(work)
    assert set(steps[0].detail.losses) == {"G", "F", "Dx", "Dy"}
    found = vg.segment(vg.read(scans / "mouse 0.tif").data[:9, :14, :12], model=path)
    assert found.shape == (9, 14, 12)
    assert 0 <= found.min() < found.max() <= 1


def test_the_bundled_recipe_learns_and_gives_a_whole_model(tmp_path, monkeypatch):
    monkeypatch.setattr(pairs, "BATCHES", {(1, 16, 16, 16): 1})
    monkeypatch.setattr(scratch, "JOINT_SHARE", 0.25)
    path, steps = steps_of(scratch.training_bundled(tmp_path, steps=4))
    assert [next(iter(step.detail.losses)) for step in steps] == ["G"] * 4 + ["F"]
    assert {name.split(".")[0] for name in storage.load(path)[1]} == {"G", "F", "Dx", "Dy", "A"}
    assert path.stat().st_size < 15e6


WORKER = """
import sys, torch
from pathlib import Path
from napari_vangan.progress import finish
from napari_vangan.training import adaptation, checkpoints, finetuning, loop, scratch, unpaired

def keep(recipe, out):
    torch.save(recipe.networks.state_dict(), out / f"{loop.rank()}.pt")

unpaired.PATCH.update(fast=32, tissue=32)
checkpoints.save_model, adaptation.catalog.remember = keep, lambda path: None
adaptation.validation.objection_to = adaptation.validation.objection_to_training = lambda *evidence: None
adaptation.BATCH, adaptation.REHEARSALS, adaptation.FITTING_SHARE = (2, 32, 32, 32), 1, 0
train = {"train": scratch.training_unpaired, "finetune": finetuning}[sys.argv[3]]
finish(train(Path(sys.argv[1]), Path(sys.argv[2]), steps=2, device="cpu"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="torchrun is used on Linux")
@pytest.mark.parametrize("job", ["train", "finetune"])
@pytest.mark.slow
def test_two_processes_under_torchrun_keep_the_same_weights(scans, tmp_path, job):
    (tmp_path / "worker.py").write_text(WORKER)
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run(
        [*launch, "--nproc-per-node=2", tmp_path / "worker.py", scans, tmp_path / "out", job],
        check=True,
        timeout=300,
    )
    first, second = (torch.load(tmp_path / "out" / f"{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    assert first["G.downs.0.block.0.second.weight"].any()  # it starts at zero
    assert storage.load(tmp_path / "out" / "checkpoint.safetensors")[0]["run"]["steps"] == 2
