"""Models and checkpoints as release 0.1.0 wrote them. The real ones are too large to keep, so are rebuilt."""

import hashlib

import numpy as np
import pytest
import torch
from torch import nn

import napari_vangan as vg
from napari_vangan import inference
from napari_vangan.models import catalog, storage
from napari_vangan.models.presets import NETWORKS
from napari_vangan.progress import finish
from napari_vangan.settings import Acquisition, Settings
from napari_vangan.training import pairs, scratch

FAST = {"method": "vangan", "preset": "fast"}
FINGERPRINTS = {"fast": "2c639f82b6aa", "paper": "c77a9e6a9178"}  # of release 0.1.0's tensor names and shapes


def tensors_of(preset):
    return nn.ModuleDict({name: make() for name, make in NETWORKS[preset].items()}).state_dict()


@pytest.fixture
def save_as_format_1(monkeypatch):
    def save(path, config, tensors):
        with monkeypatch.context() as patch:
            patch.setattr(storage, "FORMAT", 1)
            storage.save(path, config, tensors)
        return path

    return save


@pytest.mark.parametrize("preset", FINGERPRINTS)
def test_the_networks_have_the_released_tensors(preset):
    shapes = sorted((name, tuple(tensor.shape)) for name, tensor in tensors_of(preset).items())
    assert hashlib.sha256(str(shapes).encode()).hexdigest()[:12] == FINGERPRINTS[preset]


def test_a_model_takes_scans_as_stored_and_can_be_fine_tuned(
    scans, tmp_path, save_as_format_1, always_trains
):
    old = save_as_format_1(tmp_path / "old.safetensors", FAST, tensors_of("fast"))
    upside_down = vg.read(scans / "mouse 0.tif").data[::-1]
    assert inference.identify(upside_down, Settings(model=old)) == Acquisition()
    new = vg.finetune(scans, tmp_path / "out", model=old, steps=2)
    assert vg.segment(upside_down, model=new).shape == upside_down.shape


def test_fine_tuning_resumes_although_the_bundled_weights_have_changed(
    scans, tmp_path, save_as_format_1, always_trains
):
    old, out = save_as_format_1(tmp_path / "old.safetensors", FAST, tensors_of("fast")), tmp_path / "out"
    vg.finetune(scans, out, model=old, steps=2).unlink()
    config, tensors = storage.load(out / "checkpoint.safetensors")
    del config["modalities"]
    config |= {"objective": {"cycle": 10}, "simulator": {"settings": [{"upside_down": False}], "mismatch": 1}}
    tensors["optimiser.F.0.0.step"] = torch.tensor(1.0)
    save_as_format_1(out / "checkpoint.safetensors", config, tensors)

    model = vg.finetune(scans, out, steps=4)
    assert catalog.read_config(out / "checkpoint.safetensors")["run"]["steps"] == 4
    assert catalog.read_config(model)["preset"] == "fast"
    written = model.read_bytes()
    assert vg.finetune(scans, out, steps=4).read_bytes() == written


def test_training_on_the_simulator_resumes_from_its_weights(tmp_path, monkeypatch, save_as_format_1):
    monkeypatch.setattr(pairs, "BATCHES", {(1, 16, 16, 16): 1})
    tensors = {name: tensor for name, tensor in tensors_of("fast").items() if name.startswith("G.")}
    run = {"seed": 0, "steps": 3, "seconds": 1.0}
    save_as_format_1(tmp_path / scratch.FIRST_STAGE, FAST | {"run": run}, tensors)
    indices = []
    model = finish(
        scratch.training_bundled(tmp_path, steps=4), lambda step: indices.append(step.detail.index)
    )
    assert indices == [3]
    torch.testing.assert_close(
        storage.load(model)[1]["G.stem.weight"].float(), tensors["G.stem.weight"], atol=2e-3, rtol=0
    )
    assert vg.segment(np.random.default_rng(0).random((8, 16, 16)), model=model).shape == (8, 16, 16)
