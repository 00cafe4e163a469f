"""The compiled loops as a torch operation, with its gradients."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from itertools import pairwise
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

T = TypeVar("T")
MIN_VOXELS = 768  # with fewer, transforming the kernel costs more than it saves
_THREADS = ThreadPoolExecutor(256, "convolution")  # started as they are needed


def convolve(layer: nn.Conv2d | nn.Conv3d, x: Tensor, *, relu: bool = False) -> Tensor:
    """What the layer gives, by the faster of torch's way and Winograd's."""
    if _suits(layer, x):
        return _Convolution.apply(x, layer.weight, layer.bias, relu)
    y = _padded_first(layer, x) if _thin(layer, x) else layer._conv_forward(x, layer.weight, layer.bias)
    return y.relu_() if relu else y


def convolve_tiles(layer: nn.Conv3d, x: Tensor, wanted: Tensor) -> Tensor:
    """A 3×3×3 layer and a ReLU, for one stack, in only the 4×4×4 tiles that are `wanted`.

    The result is a batch of those tiles, in order. It has no gradient.
    """
    x = x.contiguous(memory_format=_layout(x))
    if _suits(layer, x):
        return _outputs(x, layer.weight, layer.bias, 0, wanted.flatten().nonzero().int())
    windows = functional.pad(x, [n for side in reversed(x.shape[2:]) for n in (1, 1 + -side % 4)])[0]
    for axis in (1, 2, 3):
        windows = windows.unfold(axis, 6, 4)
    return functional.conv3d(windows.movedim(0, -1)[wanted].movedim(-1, 1), layer.weight, layer.bias).relu_()


def _thin(layer: nn.Conv2d | nn.Conv3d, x: Tensor) -> bool:
    """Torch 2.13 on AVX-512 gives garbage bfloat16 gradients if it pads a side shorter than the kernel."""
    short = any(side < kernel for side, kernel in zip(x.shape[2:], layer.kernel_size, strict=False))
    return short and x.is_cpu and torch.is_grad_enabled() and layer.padding_mode == "zeros"


def _padded_first(layer: nn.Conv2d | nn.Conv3d, x: Tensor) -> Tensor:
    x = functional.pad(x, layer._reversed_padding_repeated_twice)
    operation = functional.conv3d if isinstance(layer, nn.Conv3d) else functional.conv2d
    return operation(x, layer.weight, layer.bias, layer.stride, 0, layer.dilation, layer.groups)


def _suits(layer: nn.Conv2d | nn.Conv3d, x: Tensor) -> bool:
    return (
        x.is_cpu
        and x.dtype == layer.weight.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and (*{*layer.kernel_size}, *{*layer.stride, *layer.padding, *layer.dilation, layer.groups}) == (3, 1)
        and layer.padding_mode == "zeros"
        and (x.ndim, x.shape[1]) == (layer.weight.ndim, layer.in_channels)
        and layer.in_channels % 16 == layer.out_channels % 16 == 0
        and x.numel() >= MIN_VOXELS * layer.in_channels
    )


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
        x = x.contiguous(memory_format=_layout(x))
        y = _outputs(x, weight, bias, 0 if relu else -math.inf)
        context.save_for_backward(x, weight, y if relu else None)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, rectified = context.saved_tensors
        if rectified is not None:
            gradient = torch.ops.aten.threshold_backward(gradient, rectified, 0)
        gradient = gradient.contiguous(memory_format=_layout(x))
        space = tuple(range(2, x.ndim))
        of_x, of_weight, of_bias, _ = context.needs_input_grad
        return (
            _outputs(gradient, weight.flip(space).transpose(0, 1), None, -math.inf) if of_x else None,
            _weight_gradient(x, gradient) if of_weight else None,
            gradient.movedim(1, -1).flatten(0, -2).sum(0) if of_bias else None,
            None,
        )


def _outputs(
    x: Tensor, weight: Tensor, bias: Tensor | None, floor: float, chosen: Tensor | None = None
) -> Tensor:
    from napari_vangan.models.winograd.kernels import outputs

    channels = len(weight)
    kernel = _transform(x.ndim - 2) @ weight.flatten(2).permute(2, 1, 0).flatten(1)
    offsets = x.new_zeros(channels) if bias is None else bias.contiguous()
    shape = (len(x), channels, *x.shape[2:]) if chosen is None else (len(chosen), channels, 4, 4, 4)
    y = torch.empty(shape, dtype=x.dtype, memory_format=_layout(x))
    more: list[Any] = [
        _address(kernel),
        _address(offsets),
        float(floor),
        0 if chosen is None else _address(chosen),
    ]
    _in_threads(x, y, lambda *common: outputs(*common, *more))
    return y


def _weight_gradient(x: Tensor, gradient: Tensor) -> Tensor:
    from napari_vangan.models.winograd.kernels import kernel_gradient

    transform, inputs, channels = _transform(x.ndim - 2), x.shape[1], gradient.shape[1]

    def part(*common: Any) -> Tensor:
        kernel = x.new_empty(len(transform), inputs * channels)
        arguments: list[Any] = [*common, _address(kernel)]
        kernel_gradient(*arguments)
        return kernel

    taps = transform.T @ reduce(Tensor.add_, _in_threads(x, gradient, part))
    return taps.view(-1, inputs, channels).permute(2, 1, 0).unflatten(2, [3] * (x.ndim - 2))


def _in_threads(x: Tensor, y: Tensor, work: Callable[..., T]) -> list[T]:
    """Share the tiles among as many threads as torch uses, giving `work` both loops' first arguments."""
    from napari_vangan.models.winograd.kernels import BLOCK, CUBE, plane

    tiles = len(y) * math.prod(-(-side // 4) for side in y.shape[2:])
    inputs, channels = x.shape[1], y.shape[1]
    grid = (*x.shape[2:], 1) if x.ndim == 5 else (1, *x.shape[2:], 0)
    floats = CUBE + 6 ** (x.ndim - 2) * (plane.py_func(inputs) + plane.py_func(channels))
    count = min(torch.get_num_threads(), -(-tiles // BLOCK))

    def part(span: tuple[int, int]) -> T:
        scratch = x.new_empty(floats)
        return work(span, _address(scratch), grid, _address(x), inputs, _address(y), channels)

    first, *others = pairwise(tiles * i // count for i in range(count + 1))
    rest = _THREADS.map(part, others)
    return [part(first), *rest]


@cache
@torch.inference_mode(False)
def _transform(ndim: int) -> Tensor:
    """From a kernel's taps to its values at the points 0, ±1, ±2 and ∞ of each axis."""
    line = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
    return reduce(torch.kron, [line] * ndim)


def _layout(x: Tensor) -> torch.memory_format:
    return torch.channels_last_3d if x.ndim == 5 else torch.channels_last


def _address(values: Tensor) -> int:
    return values.data_ptr() // 4
