"""The compiled loops: tiles into Winograd's domain, a matrix product for each of its points, and back.

Images are channels-last, with a multiple of 16 channels. `grid` is (depth, height, width, reach), where
reach is 1 for a stack and 0 for a picture. A tile gives 4 outputs along each axis from 6 inputs, so it has
216 points or 36.
"""

from llvmlite import binding
from numba import njit

from napari_vangan.models.winograd.lanes import LANES, at_least, broadcast, filled, integer, load, store

BLOCK = 32  # tiles transformed together, so that they stay in the cache until they are multiplied
CUBE = 216 * LANES
ROOMY = bool(binding.get_host_cpu_features().get("avx512f"))  # registers for eight sums, not just four
Grid = tuple[int, int, int, int]


@njit(forceinline=True)
def _line(source: int, step: int, target: int, stride: int, gradient: bool) -> None:
    """Six inputs, or the gradients of four outputs, to six points."""
    a, b, c, d = load(source), load(source + step), load(source + 2 * step), load(source + 3 * step)
    two, four = filled(2), filled(4)
    if gradient:
        first, last = a, d
        even, odd, far_even, far_odd = a + c, b + d, a + four * c, b + four * d
    else:
        e, f, five = load(source + 4 * step), load(source + 5 * step), filled(5)
        first, last = four * a - five * c + e, four * b - five * d + f
        even, odd, far_even, far_odd = e - four * c, d - four * b, e - c, d - b
    store(target, first)
    store(target + stride, even + odd)
    store(target + 2 * stride, even - odd)
    store(target + 3 * stride, far_even + two * far_odd)
    store(target + 4 * stride, far_even - two * far_odd)
    store(target + 5 * stride, last)


@njit(forceinline=True)
def _line_back(source: int, step: int, target: int, stride: int) -> None:
    """Six points to four outputs."""
    a, b, c = load(source), load(source + step), load(source + 2 * step)
    d, e, f = load(source + 3 * step), load(source + 4 * step), load(source + 5 * step)
    even, odd, far_even, far_odd = b + c, b - c, d + e, d - e
    store(target, a + even + far_even)
    store(target + stride, odd + filled(2) * far_odd)
    store(target + 2 * stride, even + filled(4) * far_even)
    store(target + 3 * stride, odd + filled(8) * far_odd + f)


@njit(forceinline=True)
def _corner(tile: int, grid: Grid) -> tuple[int, int, int, int]:
    tile, x = divmod(tile, (grid[2] + 3) // 4)
    tile, y = divmod(tile, (grid[1] + 3) // 4)
    sample, z = divmod(tile, (grid[0] + 3) // 4)
    return sample, 4 * z, 4 * y, 4 * x


@njit(forceinline=True)
def plane(channels: int) -> int:
    """Floats from one point of a block to the next. The spare 16 keep points out of one cache set."""
    return BLOCK * channels + LANES


@njit
def _forth(
    image: int,
    grid: Grid,
    channels: int,
    first: int,
    count: int,
    points: int,
    cube: int,
    gradient: bool,
    chosen: int,
) -> None:
    depth, height, width, reach = grid
    side, halo = (4, 0) if gradient else (6, 1)
    layers, apart = side if reach else 1, plane(channels)
    for tile in range(count):
        sample, z0, y0, x0 = _corner(integer(chosen + first + tile) if chosen else first + tile, grid)
        z0, y0, x0 = z0 - halo * reach, y0 - halo, x0 - halo
        for channel in range(0, channels, LANES):
            for z in range(layers):
                for y in range(side):
                    row = cube + (36 * z + 6 * y) * LANES
                    start = (
                        image
                        + (((sample * depth + z0 + z) * height + y0 + y) * width + x0) * channels
                        + channel
                    )
                    inside = 0 <= z0 + z < depth and 0 <= y0 + y < height
                    if inside and 0 <= x0 <= width - side:
                        _line(start, channels, row, LANES, gradient)
                    else:
                        for x in range(side):
                            real = inside and 0 <= x0 + x < width
                            store(row + x * LANES, load(start + x * channels) if real else filled(0))
                        _line(row, LANES, row, LANES, gradient)
            target = points + tile * channels + channel
            if reach:
                for yx in range(6 * side):
                    _line(cube + yx * LANES, 36 * LANES, cube + yx * LANES, 36 * LANES, gradient)
            for z in range(6 if reach else 1):
                for x in range(36 * z, 36 * z + 6):
                    _line(cube + x * LANES, 6 * LANES, target + x * apart, 6 * apart, gradient)
    for point in range(216 if reach else 36):  # the product takes four rows at a time
        for spare in range(count * channels, (count + 3) // 4 * 4 * channels, LANES):
            store(points + point * apart + spare, filled(0))


@njit
def _back(
    image: int,
    grid: Grid,
    channels: int,
    first: int,
    count: int,
    points: int,
    cube: int,
    bias: int,
    floor: float,
) -> None:
    depth, height, width, reach = grid
    apart = plane(channels)
    for tile in range(count):
        sample, z0, y0, x0 = _corner(first + tile, grid)
        for channel in range(0, channels, LANES):
            source = points + tile * channels + channel
            for z in range(6 if reach else 1):
                for x in range(36 * z, 36 * z + 6):
                    _line_back(source + x * apart, 6 * apart, cube + x * LANES, 6 * LANES)
            if reach:
                for yx in range(24):
                    _line_back(cube + yx * LANES, 36 * LANES, cube + yx * LANES, 36 * LANES)
            offset = load(bias + channel)
            for z in range(min(4, depth - z0)):
                for y in range(min(4, height - y0)):
                    row = cube + (36 * z + 6 * y) * LANES
                    start = (
                        image
                        + (((sample * depth + z0 + z) * height + y0 + y) * width + x0) * channels
                        + channel
                    )
                    _line_back(row, LANES, row, LANES)
                    for x in range(min(4, width - x0)):
                        store(start + x * channels, at_least(load(row + x * LANES) + offset, filled(floor)))


@njit(forceinline=True)
def _sums(at: int, step: int, held: bool) -> tuple:
    if held:
        return load(at), load(at + step), load(at + 2 * step), load(at + 3 * step)
    return filled(0), filled(0), filled(0), filled(0)


@njit(forceinline=True)
def _added(sums: tuple, left: int, step: int, right: int) -> tuple:
    values = load(right)
    return (
        sums[0] + broadcast(left) * values,
        sums[1] + broadcast(left + step) * values,
        sums[2] + broadcast(left + 2 * step) * values,
        sums[3] + broadcast(left + 3 * step) * values,
    )


@njit(forceinline=True)
def _keep(sums: tuple, at: int, step: int) -> None:
    store(at, sums[0])
    store(at + step, sums[1])
    store(at + 2 * step, sums[2])
    store(at + 3 * step, sums[3])


@njit(forceinline=True)
def _product(
    a: int, down: int, along: int, b: int, c: int, rows: int, inner: int, columns: int, add: bool
) -> None:
    """c = a b, or c += a b. b and c are dense, and a has the strides `down` and `along`."""
    paired = columns // (2 * LANES) * 2 * LANES if ROOMY else 0
    for row in range(0, rows, 4):
        out, left = c + row * columns, a + row * down
        for column in range(0, paired, 2 * LANES):
            sums, more = _sums(out + column, columns, add), _sums(out + column + LANES, columns, add)
            for k in range(inner):
                at = b + k * columns + column
                sums = _added(sums, left + k * along, down, at)
                more = _added(more, left + k * along, down, at + LANES)
            _keep(sums, out + column, columns)
            _keep(more, out + column + LANES, columns)
        for column in range(paired, columns, LANES):
            sums = _sums(out + column, columns, add)
            for k in range(inner):
                sums = _added(sums, left + k * along, down, b + k * columns + column)
            _keep(sums, out + column, columns)


@njit(nogil=True, cache=True)
def outputs(
    tiles: tuple[int, int],
    scratch: int,
    grid: Grid,
    image: int,
    inputs: int,
    out: int,
    channels: int,
    kernel: int,
    bias: int,
    floor: float,
    chosen: int,
) -> None:
    """Convolve a range of tiles. `kernel` is (point, input, output).

    Unless `chosen` is 0, it is the address of a list of a stack's tiles, and `out` is a batch of just those.
    """
    points, out_grid = 216 if grid[3] else 36, (4, 4, 4, 1) if chosen else grid
    before = scratch + CUBE
    after = before + points * plane(inputs)
    for first in range(tiles[0], tiles[1], BLOCK):
        count = min(BLOCK, tiles[1] - first)
        _forth(image, grid, inputs, first, count, before, scratch, False, chosen)
        for point in range(points):
            a, c = before + point * plane(inputs), after + point * plane(channels)
            _product(a, inputs, 1, kernel + point * inputs * channels, c, count, inputs, channels, False)
        _back(out, out_grid, channels, first, count, after, scratch, bias, floor)


@njit(nogil=True, cache=True)
def kernel_gradient(
    tiles: tuple[int, int],
    scratch: int,
    grid: Grid,
    image: int,
    inputs: int,
    gradient: int,
    channels: int,
    kernel: int,
) -> None:
    """Write to `kernel`, as (point, input, output), the gradient from a range of tiles."""
    points = 216 if grid[3] else 36
    before = scratch + CUBE
    after = before + points * plane(inputs)
    for first in range(tiles[0], tiles[1], BLOCK):
        count = min(BLOCK, tiles[1] - first)
        _forth(image, grid, inputs, first, count, before, scratch, False, 0)
        _forth(gradient, grid, channels, first, count, after, scratch, True, 0)
        for point in range(points):
            a, b = before + point * plane(inputs), after + point * plane(channels)
            _product(
                a, 1, inputs, b, kernel + point * inputs * channels, inputs, count, channels, first > tiles[0]
            )
