"""Running long work off the window's thread.

napari's own workers lose a `RuntimeError`, which is how torch runs out of memory, and do not close a
cancelled generator. Here the window polls a plain thread, so a dropped job can never call back.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from qtpy.QtCore import QObject, QTimer, Signal

from napari_vangan.progress import Progress, Work

T = TypeVar("T")
POLL_MS = 30
THREAD_NAME = "vangan worker"


def calling(stage: str, function: Callable[..., T], *args: Any, **kwargs: Any) -> Work[T]:
    """One slow call, as work."""
    yield Progress(stage, 0)
    return function(*args, **kwargs)


@dataclass(frozen=True, eq=False)
class Job:
    """Work, and what the window's thread does about it."""

    work: Work[Any]
    done: Callable[[Any], object]
    show: Callable[[Any], object] = lambda _: None  # given each `Progress.detail`
    abandoned: Callable[[], object] = lambda: None  # after an error or a cancel
    needs: Collection[object] = ()  # layers whose deletion cancels it
    quiet: bool = False  # started by the widget itself, so it gives way to whatever the user starts
    hidden: bool = False  # shows no progress bar


class _Thread(threading.Thread):
    def __init__(self, work: Work[Any], previous: threading.Thread | None) -> None:
        super().__init__(name=THREAD_NAME, daemon=False)
        self.cancelled = threading.Event()
        self.steps: deque[Progress] = deque()
        self.outcome: list[Any] = []  # the result or the error
        self._work, self._previous = work, previous

    def run(self) -> None:
        if self._previous:
            self._previous.join()  # a cancelled job frees its memory and files first
        self._previous = None
        try:
            with closing(self._work):
                # The main thread counts as dead once Python starts to exit.
                while not self.cancelled.is_set() and threading.main_thread().is_alive():
                    self.steps.append(next(self._work))
        except StopIteration as stop:
            self.outcome.append(stop.value)
        except Exception as error:
            self.outcome.append(error)
        if self.cancelled.is_set():
            self.forget()

    def forget(self) -> None:
        self.steps.clear()
        self.outcome.clear()


class Runner(QObject):
    """Runs one job at a time."""

    progressed = Signal(object, object)  # the `Progress`, and the seconds left or None
    failed = Signal(object)
    changed = Signal()  # a job started or ended
    gave_way = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.job: Job | None = None
        self._thread: _Thread | None = None
        self._first: tuple[float, float] | None = None  # when work was first seen to advance, and to where
        self._timer = QTimer(self)
        self._timer.setInterval(POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        """Whether something that the user started is running."""
        return self.job is not None and not self.job.quiet

    def start(self, job: Job) -> None:
        if self.busy:
            job.work.close()
            return
        self.give_way()
        self.job, self._first = job, None
        self._thread = _Thread(job.work, self._thread)
        self.destroyed.connect(self._thread.cancelled.set)
        self._thread.start()
        self._timer.start()
        self.changed.emit()

    def give_way(self) -> None:
        """Stop a job that the widget started by itself, which it may start again later."""
        if self.job and self.job.quiet:
            self.cancel()
            self.gave_way.emit()

    def cancel(self) -> None:
        if self.job and self._thread:
            job = self._release(self.job, self._thread)
            job.abandoned()
            self.changed.emit()

    def _release(self, job: Job, thread: _Thread) -> Job:
        self.job = None
        self._timer.stop()
        self.destroyed.disconnect(thread.cancelled.set)
        thread.cancelled.set()
        thread.forget()
        return job

    def _poll(self) -> None:
        job, thread = self.job, self._thread
        if job is None or thread is None:
            return
        outcome = list(thread.outcome)  # read before the steps, so that none is missed
        try:
            for _ in range(len(thread.steps)):
                step = thread.steps.popleft()
                self.progressed.emit(step, self._seconds_left(step.fraction))
                if step.detail is not None:
                    job.show(step.detail)
                    outcome = []  # drawing can be slow, so the window answers before the outcome is drawn too
                if self.job is not job:
                    return
            if not outcome:
                return
            if isinstance(outcome[0], Exception):
                raise outcome.pop()
            self._release(job, thread)
            job.done(outcome[0])
        except Exception as error:
            if self.job is job:
                self.cancel()
            self.failed.emit(error)
        self.changed.emit()

    def _seconds_left(self, fraction: float) -> float | None:
        if self._first is None:  # the clock starts late, as loading torch says nothing of the pace
            self._first = (time.monotonic(), fraction) if fraction > 0 else None
            return None
        spent, advanced = time.monotonic() - self._first[0], fraction - self._first[1]
        return spent * (1 - fraction) / advanced if advanced > 0 and spent > 0.5 else None
