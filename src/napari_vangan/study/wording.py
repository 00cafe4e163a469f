"""Small pieces of the study's sentences."""

from collections.abc import Sequence

from napari_vangan.errors import InputError


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def listed(items: Sequence[str], most: int = 8) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


class Failure(str):
    """Why a scan has no results. No fault in one scan may stop the others."""

    setting: str | None = None  # the choice that cures it, as in `InputError`

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, MemoryError):
            return cls("It does not fit in memory: close other programs, or crop it.")
        if not isinstance(error, InputError):
            return cls(f"Unexpected {type(error).__name__}: {' '.join(str(error).split())}")
        failure = cls(error)
        failure.setting = error.setting
        return failure
