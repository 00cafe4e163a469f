"""Sets of voxels stored as one bit each, so that 64 voxels are tested at a time.

A voxel is its index in the flattened array. Voxel `n` is bit `n % 64` of word `n // 64`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_vangan.morphometry.compiled import helper, kernel, unsigned

CHUNK = 2**18  # voxels handled at a time: few enough to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Bitmap:
    """A set of voxels. Its members are numbered in order from 0, and that number is a voxel's rank."""

    words: np.ndarray  # uint64, ending in at least one word of zeros

    @classmethod
    def of(cls, flat: np.ndarray, value: int) -> "Bitmap":
        """The voxels that hold `value`."""
        words = np.zeros(len(flat) // 64 + 2, np.uint64)
        for start in range(0, len(flat), CHUNK):
            packed = np.packbits(flat[start : start + CHUNK] == value, bitorder="little")
            words.view(np.uint8)[start // 8 :][: len(packed)] = packed
        return cls(words)

    def __len__(self) -> int:
        return int(self.before[-1])

    @cached_property
    def before(self) -> np.ndarray:
        """The number of members before each word."""
        return _members_before(self.words)

    @cached_property
    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The first voxel of each run of members along x, and the voxel just past it."""
        edges = _edges(self.words)
        return edges[::2].copy(), edges[1::2].copy()

    def ranks(self, voxels: np.ndarray) -> np.ndarray:
        """The number of members before each voxel."""
        return _ranks(self.words, self.before, voxels)

    def emptied(self) -> "Bitmap":
        return Bitmap(np.zeros(len(self.words), np.uint64))

    def with_voxels(self, voxels: np.ndarray) -> "Bitmap":
        words = self.words.copy()
        np.bitwise_or.at(words, voxels >> 6, np.uint64(1) << (voxels & 63).astype(np.uint64))
        return Bitmap(words)


def voxels_of(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Every voxel of some runs."""
    lengths = stops - starts
    voxels = np.repeat(stops - np.cumsum(lengths), lengths)
    voxels += np.arange(len(voxels))
    return voxels


@helper
def count_bits(word: int) -> int:
    """The set bits of an unsigned word. The compiler makes this one instruction."""
    word -= (word >> unsigned(1)) & unsigned(0x5555555555555555)
    word = (word & unsigned(0x3333333333333333)) + ((word >> unsigned(2)) & unsigned(0x3333333333333333))
    word = (word + (word >> unsigned(4))) & unsigned(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * unsigned(0x0101010101010101)) >> unsigned(56))  # type: ignore[return-value]


@helper
def pop_lowest(word: int) -> tuple[int, int]:
    """The position of the lowest set bit of an unsigned word, and the word without it."""
    below = word - unsigned(1)
    return count_bits(~word & below), word & below


@helper
def window(words: np.ndarray, voxel: int) -> int:
    """The 64 bits from `voxel` on. There are no members beyond either end of the array."""
    index, shift = voxel >> 6, unsigned(voxel & 63)
    low = words[unsigned(index)] if 0 <= index < len(words) else unsigned(0)
    high = words[unsigned(index + 1)] if 0 <= index + 1 < len(words) else unsigned(0)
    return low >> shift | high << unsigned(1) << (unsigned(63) - shift)


@helper
def has(words: np.ndarray, voxel: int) -> bool:
    return words[unsigned(voxel >> 6)] >> unsigned(voxel & 63) & unsigned(1) != 0


@helper
def put(words: np.ndarray, voxel: int, is_member: bool) -> None:
    index, shift = unsigned(voxel >> 6), unsigned(voxel & 63)
    words[index] = words[index] & ~(unsigned(1) << shift) | unsigned(is_member) << shift


@helper
def around(words: np.ndarray, voxel: int, row: int, plane: int) -> int:
    """A voxel's 26 neighbours as bits 0 to 26, in the array's order. Bit 13, its own, is 0."""
    code = 0
    for z in range(3):
        for y in range(3):
            first = voxel + (z - 1) * plane + (y - 1) * row - 1
            index, shift = unsigned(first >> 6), unsigned(first & 63)
            three = words[index] >> shift | words[index + unsigned(1)] << unsigned(1) << (
                unsigned(63) - shift
            )
            code |= (int(np.int64(three)) & 7) << (9 * z + 3 * y)
    return code & ~(1 << 13)


@kernel
def neighbourhoods(words: np.ndarray, voxels: np.ndarray, row: int, plane: int) -> np.ndarray:
    """`around` each of `voxels`."""
    codes = np.empty(len(voxels), np.int32)
    for i in range(len(voxels)):
        codes[i] = around(words, voxels[i], row, plane)
    return codes


@helper
def rank(words: np.ndarray, before: np.ndarray, voxel: int) -> int:
    """The number of members before a voxel."""
    index = unsigned(voxel >> 6)
    return before[index] + count_bits(words[index] & ~(~unsigned(0) << unsigned(voxel & 63)))


@kernel
def _ranks(words: np.ndarray, before: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(voxels), np.int64)
    for i in range(len(voxels)):
        ranks[i] = rank(words, before, voxels[i])
    return ranks


@kernel
def _members_before(words: np.ndarray) -> np.ndarray:
    before, total = np.empty(len(words), np.uint32), 0
    for i in range(len(words)):
        before[i] = total
        total += count_bits(words[i])
    return before


@kernel
def _edges(words: np.ndarray) -> np.ndarray:
    """The voxels that differ from the one before."""
    count, carry = 0, unsigned(0)
    for word in words:
        count += count_bits(word ^ (word << unsigned(1) | carry))
        carry = word >> unsigned(63)
    edges, count = np.empty(count, np.int64), 0
    for i in range(len(words)):
        changes = words[i] ^ (words[i] << unsigned(1) | carry)
        carry = words[i] >> unsigned(63)
        while changes:
            bit, changes = pop_lowest(changes)
            edges[unsigned(count)] = 64 * i + bit
            count += 1
    return edges
