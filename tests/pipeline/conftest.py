"""A stand-in for the network, so that these tests are quick and hold for any weights."""

import numpy as np
import pytest

from napari_vangan import inference, io
from napari_vangan.progress import Progress
from napari_vangan.settings import Acquisition


class Runs(list):
    skin = ()  # the surface and the base of the epidermis that the stand-in finds


@pytest.fixture
def network(monkeypatch):
    """Brightness as probability. Returns the list of scans that it was run on."""
    runs = Runs()

    def segmenting(scan, _, settings, *, device=None, out=None):
        runs.append(scan)
        yield Progress("Segmenting", 0)
        image = np.asarray(scan.image(), np.float32)
        modality = "rsom" if settings.modality == "auto" else settings.modality
        return inference.Segmentation(image / image.max(), Acquisition(modality), *runs.skin)

    monkeypatch.setattr(inference, "segmenting", segmenting)
    return runs


@pytest.fixture
def bars():
    """Make a noisy (8, 30, 30) scan of separate bars along x."""

    def make(count=2):
        image = np.random.default_rng(0).uniform(0.001, 0.0019, (8, 30, 30)).astype(np.float32)
        for bar in range(count):
            image[2:6, 3 + 8 * bar : 6 + 8 * bar, 2:28] = 1 - 0.2 * bar
        return image

    return make


@pytest.fixture
def scan(tmp_path, bars, network):
    path = tmp_path / "Jane Doe" / "scan.tif"
    io.write_tiff(path, bars(), (10, 20, 20))
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def erase_first_bar():
    corrections = np.zeros((8, 30, 30), np.uint8)
    corrections[2:6, 3:6] = 2
    return corrections
