"""The fast preset's F, which draws a scan from a mask: a scanner's physics, and a U-Net for the rest.

A U-Net alone can draw any scan from almost any mask, so it and G agree on masks that are not the vessels.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_vangan.models.fast import FastUNet, Up
from napari_vangan.settings import MODALITIES

SHADOW = 12  # voxels above, within which blood takes light
ABSORPTION = {"rsom": 0.4, "pact": 0.05, "microscopy": 0.01}  # per voxel of blood, before training
NOISE = 0.03  # before training
KNOTS = 10  # of the detector's response, over frequency and over direction
RINGS = 128  # steps of lateral frequency
PADDING = 16  # keeps the response from wrapping round the patch
PHYSICS_GAIN = 15  # these few weights have far to go, so each step counts this many times
CORRECTION_GAIN = 0.2


def squash(scan: Tensor) -> Tensor:
    """Scans have no fixed range, so F, Dx and the cycle work on a compressed one."""
    return (10 * scan.relu()).log1p().sub((10 * scan.neg().relu()).log1p()) / math.log(11)


def unsquash(picture: Tensor) -> Tensor:
    return picture.sign() * (picture.abs() * math.log(11)).expm1() / 10


def _tents(position: Tensor) -> Tensor:
    """The weight of each knot in linear interpolation at a position from 0 to 1."""
    knots = torch.arange(KNOTS, device=position.device)
    return (1 - (position.clamp(max=1)[..., None] * (KNOTS - 1) - knots).abs()).relu()


class Physics(nn.Module):
    """Beer's law, a filter that is the same all round the depth axis, noise, and detection.

    Each modality has its own weights, which start at zero: a detector that passes everything.
    """

    def __init__(self) -> None:
        super().__init__()
        self.response = nn.Parameter(torch.zeros(len(MODALITIES), KNOTS, KNOTS))
        self.levels = nn.Parameter(torch.zeros(len(MODALITIES), 5))

    def forward(self, mask: Tensor, noise: Tensor, light: Tensor, modality: Tensor) -> Tensor:
        absorption, gain, grain, negative, envelope = (
            PHYSICS_GAIN * self.levels[modality].T[..., None, None, None, None]
        )
        start = mask.new_tensor([ABSORPTION[name] for name in MODALITIES])[modality].view_as(absorption)
        blood = functional.pad(mask, (0, 0, 0, 0, SHADOW + 1, 0)).cumsum(2)
        above = blood[:, :, SHADOW:-1] - blood[:, :, : -SHADOW - 1]
        signal, quadrature = self.heard(
            mask * light * (gain - start * absorption.exp() * above).exp(), modality
        )
        noise = NOISE * grain.exp() * noise

        def detected(real: Tensor, imaginary: Tensor) -> Tensor:
            size = (real.square() + imaginary.square() + 1e-6).sqrt()
            return torch.where(real > 0, real, real * (0.5 + negative)).lerp(size, envelope)

        background = detected(noise[:, :, :1], noise[:, :, -1:]).flatten(1).median(1).values
        return detected(signal + noise, quadrature + noise.flip(2)) - background.view_as(gain)

    def heard(self, pressure: Tensor, modality: Tensor) -> tuple[Tensor, Tensor]:
        """The filtered pressure, and its Hilbert transform along depth."""
        depth, height, width = sides = pressure.shape[2:]
        padded, device = [side + PADDING for side in sides], pressure.device
        kz, ky, kx = (torch.fft.fftfreq(side).to(device) for side in padded)
        axial, lateral = kz.abs()[:, None], torch.linspace(0, 0.5**0.5, RINGS, device=device)
        frequency, direction = torch.hypot(axial, lateral) * 2**0.5, torch.atan2(lateral, axial) * 2 / math.pi
        change = torch.einsum(
            "zrd,ndf,zrf->nzr", _tents(direction), self.response[modality].mT, _tents(frequency.sqrt())
        )
        rings = (torch.hypot(ky[:, None], kx[: padded[2] // 2 + 1]) / lateral[1]).round().long()
        response = (1 + PHYSICS_GAIN * change).index_select(2, rings.flatten()).unflatten(2, rings.shape)
        spectrum = torch.fft.rfftn(pressure, padded) * response[:, None]
        signal, quadrature = (
            torch.fft.irfftn(each, padded)[..., :depth, :height, :width]
            for each in (spectrum, spectrum * (-1j * kz.sign()[:, None, None]))
        )
        return signal, quadrature


class FastRenderer(nn.Module):
    """From a mask, white noise and the light at each voxel, as channels, to a squashed scan."""

    def __init__(self) -> None:
        super().__init__()
        self.physics = Physics()
        self.correction = FastUNet((32, 32, 64), (1, 1), inputs=2)
        nn.init.zeros_(self.correction.head.weight)
        nn.init.zeros_(self.correction.head.bias)
        for up in self.modules():
            if isinstance(up, Up):  # equal taps draw no chequers
                up.grow.weight.data[:] = up.grow.weight.data[..., :1, :1, :1].clone()

    def forward(self, volume: Tensor, modality: Tensor) -> Tensor:
        mask, noise, light = volume.float().split(1, 1)
        with torch.autocast(volume.device.type, enabled=False):
            drawn = squash(self.physics(mask, noise, light, modality))
        seen = torch.cat([drawn.detach(), 0.3 * noise], 1).to(volume.dtype)
        return drawn + CORRECTION_GAIN * self.correction(seen, modality)
