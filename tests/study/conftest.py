from types import SimpleNamespace

import numpy as np
import pytest

from napari_vangan import inference, io, synth
from napari_vangan.progress import Progress
from napari_vangan.settings import Acquisition


@pytest.fixture(scope="session")
def samples():
    return [synth.sample("rsom", (24, 40, 40), seed, diameter=(4, 8), fraction=0.05) for seed in range(5)]


@pytest.fixture
def folder(tmp_path, samples):
    """Four scans of three subjects, and their sheet."""
    folder = tmp_path / "Jane Doe" / "scans"
    for name, sample in zip("abcd", samples, strict=False):
        io.write_tiff(folder / f"{name}.tif", sample.scan, sample.voxel_size)
    (folder / "sheet.csv").write_text(
        "file,subject,group\na.tif,m1,sham\nB,m1,sham\nc.tif,m2,drug\nd.tif,m3,drug\n"
    )
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def tube():
    def tube(radius=3.0, shape=(16, 24, 32), depth=8):
        """A mask of one straight vessel along x."""
        z, y, _ = np.indices(shape)
        return (z - depth) ** 2 + (y - shape[1] // 2) ** 2 <= radius**2

    return tube


@pytest.fixture
def lab(tmp_path):
    def lab(images, sheet=None):
        """Write `images`, which maps names to an array and its voxel size, and any sheet."""
        folder = tmp_path / "lab"
        for name, (image, size) in images.items():
            io.write_tiff(folder / f"{name}.tif", image, size)
        if sheet:
            (folder / "sheet.csv").write_text(sheet, "utf-8")
        return folder

    return lab


@pytest.fixture
def glowing():
    def glowing(mask):
        """An image that is no mask, and that `network` segments into `mask`."""
        return (0.8 * mask + np.random.default_rng(mask.sum()).uniform(0.05, 0.15, mask.shape)).astype(
            np.float32
        )

    return glowing


@pytest.fixture
def network(monkeypatch):
    """Stands in for the model. An image is its own probabilities; `surfaces` and `found` go by its name."""
    network = SimpleNamespace(segmented=[], identified=[], surfaces={}, found={})

    def identify(scan, settings, device=None):
        network.identified.append(scan.name)
        return network.found.get(scan.name, Acquisition())

    def segmenting(scan, voxel_size, settings, **_):
        yield Progress("Segmenting", 0)
        network.segmented.append(scan.name)
        acquisition = Acquisition(settings.modality, settings.depth, settings.vessels, settings.scale)
        depth = network.surfaces.get(scan.name)
        maps = [np.full(scan.shape[1:], depth + below, np.float32) for below in (0, 2)] if depth else []
        return inference.Segmentation(np.asarray(scan.image()), acquisition, *maps)

    monkeypatch.setattr(inference, "identify", identify)
    monkeypatch.setattr(inference, "segmenting", segmenting)
    return network
