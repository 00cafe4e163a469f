import math

import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage.metrics import structural_similarity

from napari_vangan.training import losses
from napari_vangan.training.objective import Objective
from napari_vangan.training.optimisers import Optimiser
from napari_vangan.training.pairs import centre_line_recall, paired_loss
from napari_vangan.training.simulated import Label


def batch(array):
    return torch.tensor(array, dtype=torch.float64)[None, None]


def test_least_squares_and_dice_on_worked_values():
    assert losses.least_squares(torch.tensor([0.5, 2.0]), 1) == (0.25 + 1) / 2
    assert losses.soft_dice(torch.tensor([1, 0.5, 0]), torch.tensor([1, 1, 1])) == pytest.approx(4 / 5.5)


def test_the_paired_loss_on_a_worked_value():
    labels = ((torch.arange(1000) < 200) * (Label.VESSEL | Label.NEAR)).to(torch.uint8).view(1, 1, 10, 100)
    stray = 400 * 50 / 700
    wanted = 0.25 * math.log(2) / 0.23 + 1 - 700 / 1200 + 0.8 * stray / (stray + 100)
    assert paired_loss(torch.zeros(labels.shape), labels) == pytest.approx(wanted)


def bar(axis):
    labels = torch.zeros(9, 9, 60, dtype=torch.uint8)
    labels[3:6, 3:6] = Label.VESSEL | Label.NEAR
    labels[4, 4] |= Label.CENTRE_LINE
    return labels.movedim(2, axis)[None, None]


def test_a_break_costs_more_than_as_many_voxels_off_the_wall():
    labels = bar(2)
    broken, thinned = (torch.where(labels > 0, 4.0, -9.0) for _ in range(2))
    broken[..., 30] = -2
    thinned[..., 3, 3, :9] = -2
    assert paired_loss(broken, labels) > paired_loss(thinned, labels) + 0.002


@pytest.mark.parametrize("axis", range(3))
def test_centre_line_recall_sees_a_break_of_one_voxel_but_not_a_line_off_the_middle(axis):
    found = torch.zeros(9, 9, 60)
    found[3, 5] = 1
    found[3, 5, 30] = 0
    assert centre_line_recall(found.movedim(2, axis)[None, None], bar(axis)) == 59


@pytest.mark.parametrize("shape", [(30, 21), (14, 20, 17)])
def test_ssim_agrees_with_scikit_image(shape):
    first, noise = np.random.default_rng(0).random((2, *shape))
    second = 0.6 * first + 0.3 * noise
    wanted = structural_similarity(
        first, second, data_range=1, gaussian_weights=True, use_sample_covariance=False
    )
    assert losses.ssim(batch(first), batch(second), 0.01**2, 0.03**2) == pytest.approx(wanted, abs=1e-6)


def test_the_soft_skeleton_agrees_with_grey_morphology():
    volume = ndimage.gaussian_filter(np.random.default_rng(0).random((12, 14, 13)), 1)
    found, wanted = losses.soft_skeleton(batch(volume), 4), np.zeros_like(volume)
    for _ in range(5):
        eroded = ndimage.grey_erosion(
            volume, footprint=ndimage.generate_binary_structure(3, 1), mode="nearest"
        )
        wanted += np.maximum(volume - ndimage.grey_dilation(eroded, 3, mode="nearest"), 0) * (1 - wanted)
        volume = eroded
    np.testing.assert_allclose(found[0, 0], wanted, atol=1e-9)


def test_cldice_counts_length_and_not_width():
    line, thick = np.zeros((2, 9, 9, 20))
    line[4, 4], thick[3:6, 3:6] = 1, 1
    assert losses.soft_cldice(batch(line), batch(thick), smooth=0) == 1
    half = line * (np.arange(20) < 10)
    assert losses.soft_cldice(batch(half), batch(thick), smooth=0) == pytest.approx(2 / 3)


def test_the_discriminators_noise_is_annealed():
    assert [Objective().noise_level(done) ** 2 for done in (0, 0.5, 1)] == pytest.approx([0.1, 0.05, 0])
    assert Objective(noise=False).noise_level(0) == 0


def test_each_weights_gradient_is_clipped_alone():
    layer = torch.nn.Linear(1, 1)
    Optimiser(layer, 0.1, clip=2).step((50 * layer.weight + 0.5 * layer.bias).sum(), 1)
    assert (layer.weight.grad.item(), layer.bias.grad.item()) == pytest.approx((2, 0.5))


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_muon_agrees_with_torchs(shape):
    from napari_vangan.training.muon import DECAY, Muon

    torch.manual_seed(0)
    ours, theirs = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    optimisers = Muon([ours]), torch.optim.Muon([theirs], weight_decay=DECAY)
    for _ in range(3):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = 0.1
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * theirs.norm()  # torch's rounds to bfloat16
