"""Opening Zarr arrays so that a chunk cut short is noticed."""

from typing import Any

import zarr
from zarr.storage import StorePath, WrapperStore


class _WholeBloscChunks(WrapperStore):
    """Blosc trusts the length in a chunk's header, and would read on past the end of a shorter file."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        chunk = await super().get(key, prototype, byte_range)
        if chunk is not None and byte_range is None:
            stated = int.from_bytes(chunk[12:16].to_bytes(), "little")
            if len(chunk) < max(16, stated):
                raise ValueError(f"chunk {key} is incomplete")
        return chunk


def checked(array: Any) -> Any:
    """The same array. Other codecs, and the index of a shard, notice a cut by themselves."""
    if array.shards or not any("Blosc" in type(codec).__name__ for codec in array.compressors[-1:]):
        return array
    where = StorePath(_WholeBloscChunks(array.store), array.path)
    return zarr.Array(zarr.AsyncArray(array.metadata, where))
