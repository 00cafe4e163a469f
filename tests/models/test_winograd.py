import copy

import pytest
import torch
from torch import nn

from napari_vangan.models.winograd import convolve, convolve_tiles


@pytest.fixture(params=[1, 3])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize(
    "shape", [(2, 16, 5, 19, 30), (1, 32, 1, 33, 31), (1, 16, 200, 2, 2), (3, 48, 17, 30), (1, 16, 1, 800)]
)
def test_values_and_gradients_agree_with_torch_in_double_precision(shape, relu, threads):
    torch.manual_seed(0)
    layer = (nn.Conv3d if len(shape) == 5 else nn.Conv2d)(shape[1], 32, 3, padding=1)
    exact, x = copy.deepcopy(layer).double(), torch.randn(shape, requires_grad=True)
    found, wanted = convolve(layer, x, relu=relu), exact(x.double())
    assert "_Convolution" in found.grad_fn.name()
    torch.testing.assert_close(found.double(), wanted.relu() if relu else wanted, atol=3e-4, rtol=0)
    weights = torch.randn(found.shape) * (wanted.abs() > 1e-3)  # rounding decides the side of a ReLU's corner
    ours = torch.autograd.grad(found, [x, *layer.parameters()], weights)
    theirs = torch.autograd.grad(
        wanted.relu() if relu else wanted, [x, *exact.parameters()], weights.double()
    )
    for a, b in zip(ours, theirs, strict=True):
        assert (a - b).abs().max() < 3e-4 * b.abs().max()


@pytest.mark.parametrize(
    "options",
    [
        {"stride": 2},
        {"padding": 0},
        {"padding_mode": "reflect"},
        {"kernel_size": (3, 1)},
        {"out_channels": 5},
    ],
)
def test_other_layers_are_left_to_torch(options):
    layer = nn.Conv2d(**{"in_channels": 16, "out_channels": 16, "kernel_size": 3, "padding": 1, **options})
    x = torch.randn(1, 16, 32, 32)
    assert torch.equal(convolve(layer, x), layer(x))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@torch.no_grad()
def test_chosen_tiles_hold_what_the_whole_convolution_does(dtype, threads):
    torch.manual_seed(0)
    layer, x = nn.Conv3d(16, 32, 3, padding=1, dtype=dtype), torch.randn(1, 16, 9, 30, 35, dtype=dtype)
    wanted = torch.rand(3, 8, 9) < 0.4
    whole, tiles = layer(x)[0].relu(), convolve_tiles(layer, x, wanted)
    for (z, y, x), tile in zip(4 * wanted.nonzero(), tiles, strict=True):
        part = whole[:, z : z + 4, y : y + 4, x : x + 4]
        torch.testing.assert_close(tile[tuple(map(slice, part.shape))], part, atol=3e-4, rtol=0)


def test_a_relu_does_not_hide_nan():
    x = torch.zeros(1, 16, 32, 32)
    x[0, 0, 9, 9] = torch.nan
    assert convolve(nn.Conv2d(16, 16, 3, padding=1), x, relu=True)[0, :, 9, 9].isnan().all()


@pytest.mark.parametrize(
    ("kernel", "stride", "shape"),
    [(3, 1, (2, 8, 8)), (3, 2, (8, 8, 1)), (4, 2, (8, 2, 8)), (4, 1, (3, 8, 8))],
)
def test_a_thin_block_has_true_gradients_in_bfloat16(kernel, stride, shape):
    torch.manual_seed(0)
    layer = nn.Conv3d(32, 32, kernel, stride, padding=1).to(memory_format=torch.channels_last_3d)
    x = torch.randn(4, 32, *shape).to(memory_format=torch.channels_last_3d)
    (wanted,) = torch.autograd.grad(layer(x).square().sum(), layer.weight)
    with torch.autocast("cpu", torch.bfloat16):
        y = convolve(layer, x)
    (found,) = torch.autograd.grad(y.float().square().sum(), layer.weight)
    assert (found - wanted).norm() < 0.02 * wanted.norm()
