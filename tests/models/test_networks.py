import pytest
import torch

from napari_vangan.models import fast
from napari_vangan.models.paper import PaperUNet


def test_the_papers_generator_has_its_parameter_count():
    assert sum(weight.numel() for weight in PaperUNet().parameters()) == 9_538_929


def test_unfolding_undoes_folding():
    volume = torch.randn(2, 3, 4, 6, 8)
    assert torch.equal(fast.depth_to_space(fast.space_to_depth(volume)), volume)


def test_growing_is_the_transposed_convolution():
    up, x, skip = fast.Up(8, 4, torch.nn.Identity()), torch.randn(2, 8, 3, 4, 2), torch.randn(2, 4, 5, 8, 3)
    wanted = up.grow(x)[:, :, :5, :, :3] + skip
    for training in (True, False):
        with torch.set_grad_enabled(training):
            torch.testing.assert_close(up(x, skip), wanted)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 17, 40), (33, 5, 18)])
def test_the_fast_generator_keeps_any_shape(shape):
    assert fast.FastUNet()(torch.zeros(1, 1, *shape), torch.tensor([0])).shape == (1, 1, *shape)
