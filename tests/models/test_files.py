import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

import napari_vangan as vg
from napari_vangan.models import catalog, storage

SCAN = np.random.default_rng(0).random((8, 16, 16))
BUNDLED = catalog.resolve("vangan", 3)


def flipped(whole):
    return whole[:-999] + bytes([whole[-999] ^ 1]) + whole[-998:]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        flipped,
        lambda whole: safetensors.torch.save({"weight": torch.ones(3)}),
        lambda whole: b"PK\x03\x04 a pickled model",
    ],
)
def test_a_damaged_or_foreign_file_is_refused_by_name(tmp_path, spoil):
    path = tmp_path / "mine.safetensors"
    path.write_bytes(spoil(BUNDLED.read_bytes()))
    with pytest.raises(vg.InputError, match=r"mine\.safetensors is damaged"):
        vg.segment(SCAN, model=path)


def test_a_file_without_the_generator_is_refused(tmp_path):
    config, tensors = storage.load(BUNDLED)
    del tensors["G.head.bias"]
    storage.save(tmp_path / "mine.safetensors", config, tensors)
    with pytest.raises(vg.InputError, match="damaged"):
        vg.segment(SCAN, model=tmp_path / "mine.safetensors")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    header = {catalog.KEY: json.dumps({"format": catalog.FORMAT + 1})}
    safetensors.torch.save_file({}, tmp_path / "new.safetensors", header)
    with pytest.raises(vg.InputError, match="upgrade"):
        vg.segment(SCAN, model=tmp_path / "new.safetensors")


def test_a_missing_file_and_a_model_of_the_other_kind_are_named():
    with pytest.raises(vg.InputError, match="no model file"):
        vg.segment(SCAN, model="vangam")
    with pytest.raises(vg.InputError, match="is for 2D pictures"):
        vg.segment(SCAN, model="vesselmorph")


def test_a_remembered_model_is_listed_while_it_exists(tmp_path, monkeypatch):
    monkeypatch.setenv("VANGAN_HOME", str(tmp_path / "home"))
    path = tmp_path / "Zoë's ears" / catalog.FILE_NAME
    path.parent.mkdir()
    shutil.copy(BUNDLED, path)
    catalog.remember(path)
    assert catalog.known_models(3)["Zoë's ears"] == str(path.resolve())
    assert list(catalog.known_models(2).values()) == ["vesselmorph"]
    path.unlink()
    assert list(catalog.known_models(3).values()) == ["vangan"]
