"""The bundled models on data from outside the project. No shipped weights learn from these files."""

import numpy as np
import pytest
from skimage import measure

import napari_vangan as vg
from napari_vangan.pipeline.scores import f1


@pytest.mark.parametrize(("name", "least"), [("rsom_planar", 0.96), ("pact_bowl", 0.95)])
def test_another_simulators_phantoms(data, name, least):
    truth = vg.read(data / "phantoms" / f"{name}_truth.tif").data > 0
    assert f1(vg.segment(vg.read(data / "phantoms" / f"{name}.tif"), modality=name[:4]) > 0.5, truth) >= least


def test_a_real_pact_slab_gives_one_tree(data):
    """A second, fainter vessel lies at the lower left. The right of the slab holds only skin and specks."""
    mask = vg.segment(vg.read(data / "pact" / "human_vessel.tif"), modality="pact") > 0.5
    pieces = measure.label(mask)
    tree = (pieces == np.bincount(pieces[mask]).argmax()).any(axis=0)
    for y, x in ((55, 28), (180, 115), (215, 63)):  # the trunk and both branches
        assert tree[y - 5 : y + 5, x - 5 : x + 5].any()
    assert mask[..., 135:].sum() < 0.03 * mask.sum()
