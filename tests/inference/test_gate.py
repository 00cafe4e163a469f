import numpy as np
import pytest
import torch

import napari_vangan as vg
from napari_vangan import synth
from napari_vangan.inference import devices
from napari_vangan.models import catalog, gate, storage
from napari_vangan.training.checkpoints import with_weights


@pytest.fixture
def ungated(tmp_path):
    """The bundled model, as any change to its weights leaves it."""
    config, tensors = storage.load(catalog.resolve(None, 3))
    storage.save(tmp_path / "ungated.safetensors", config, with_weights(tensors, {}))
    return tmp_path / "ungated.safetensors"


@pytest.mark.parametrize(
    ("modality", "shape"), [("rsom", (61, 90, 75)), ("pact", (5, 100, 100)), ("microscopy", (40, 64, 64))]
)
def test_skipping_empty_tissue_leaves_the_mask_as_it_is(modality, shape, ungated, monkeypatch):
    monkeypatch.setattr(devices, "fast_type", lambda _: torch.float32)
    opened, open_tiles = [], gate.Gate.open_tiles
    monkeypatch.setattr(
        gate.Gate, "open_tiles", lambda *given: opened.append(open_tiles(*given)) or opened[-1]
    )
    scan = synth.sample(modality, shape, 3, fraction=0.02).scan
    quick, whole = (vg.segment(scan, model=model, device="cpu") for model in (None, ungated))
    assert len(opened) == 1 and opened[0].float().mean() < 0.6
    for threshold in (0.1, 0.5):
        assert np.sum((quick > threshold) != (whole > threshold)) < 0.003 * np.sum(whole > threshold)


def test_a_model_file_that_is_replaced_is_read_again(ungated):
    scan = synth.sample("rsom", (32, 48, 48), 3).scan
    assert (vg.segment(scan, model=ungated) > 0.5).any()
    config, tensors = storage.load(ungated)
    storage.save(ungated, config, tensors | {"G.head.bias": tensors["G.head.bias"] - 1000})
    assert not vg.segment(scan, model=ungated).any()
