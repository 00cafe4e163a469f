import pytest

from napari_vangan import io, synth
from napari_vangan.training import adaptation, fitted_simulator, simulated, unpaired, validation


@pytest.fixture(autouse=True)
def small_patches(monkeypatch):
    monkeypatch.setattr(unpaired, "PATCH", {"fast": 32, "tissue": 32, "paper": 32})
    monkeypatch.setattr(simulated, "SHAPE", (40, 40, 40))
    monkeypatch.setattr(validation, "VIEW", (32, 32, 32))
    monkeypatch.setattr(adaptation, "BATCH", (2, 32, 32, 32))
    monkeypatch.setattr(adaptation, "REHEARSALS", 2)
    for name, value in {"TRIAL_SIDE": 32, "TRIALS": 2, "CANDIDATES": 3, "LOOKS": 1}.items():
        monkeypatch.setattr(fitted_simulator, name, value)


@pytest.fixture
def always_trains(monkeypatch):
    """Fine-tuning would otherwise find nothing to learn from `scans`."""
    monkeypatch.setattr(validation, "objection_to_training", lambda old: None)


@pytest.fixture
def scans(tmp_path):
    """Three scans of mixed sizes and voxel sizes."""
    folder = tmp_path / "scans"
    folder.mkdir()
    for seed, (shape, size) in enumerate(
        [((32, 40, 40), 20), ((60, 24, 48), (10, 20, 20)), ((12, 50, 50), 25)]
    ):
        scan = synth.sample("rsom", shape, seed, diameter=(3, 8), fraction=0.05).scan
        io.write_tiff(folder / f"mouse {seed}.tif", scan, size if isinstance(size, tuple) else (size,) * 3)
    return folder
