"""Long work is a generator that yields `Progress` and returns its result. Closing it cancels it."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Progress:
    stage: str  # in users' words, such as "Segmenting"
    fraction: float  # of the whole job, from 0 to 1
    detail: Any = None  # something to show, such as a finished tile


Work: TypeAlias = Generator[Progress, None, T]


def _relayed(work: Work[T], change: Callable[[Progress], Progress]) -> Work[T]:
    with closing(work):
        while True:
            try:
                step = next(work)
            except StopIteration as done:
                return done.value
            yield change(step)


def subprogress(work: Work[T], start: float, stop: float) -> Work[T]:
    """Run `work` as the part of a larger job between two fractions."""
    return _relayed(work, lambda step: replace(step, fraction=start + step.fraction * (stop - start)))


def watched(work: Work[T], report: Callable[[Progress], object]) -> Work[T]:
    """`work`, with each step also shown to `report`."""

    def shown(step: Progress) -> Progress:
        report(step)
        return step

    return _relayed(work, shown)


def finish(work: Work[T], report: Callable[[Progress], object] = lambda _: None) -> T:
    """Run `work` to its end and return its result."""
    steps = watched(work, report)
    try:
        while True:
            next(steps)
    except StopIteration as done:
        return done.value
