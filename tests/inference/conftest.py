import pytest

import napari_vangan as vg
from napari_vangan import synth


@pytest.fixture(scope="package")
def sample():
    return synth.sample("rsom", (48, 144, 112), 4, fraction=0.05)


@pytest.fixture(scope="package")
def probabilities(sample):
    return vg.segment(sample.scan, device="cpu")
