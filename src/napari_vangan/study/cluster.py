"""Spreading a study's scans over a Dask cluster whose workers see the same folders."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Any, TypeVar

from distributed import Client, KilledWorker, WorkerPlugin
from distributed.core import Status

from napari_vangan import __version__
from napari_vangan.errors import InputError
from napari_vangan.progress import Progress, Work, finish
from napari_vangan.study.tasks import Task, attempting

T = TypeVar("T")
CONNECT_SECONDS = 10
_ONE_AT_A_TIME = Lock()  # a worker has many threads by default, and memory for few scans


class NeverPause(WorkerPlugin):
    """Keeps workers going for as long as a study runs.

    Dask pauses a worker that nears its memory limit, until it has spilled stored results to disk. A study
    stores none, so a paused worker would wait for ever. And with one thread, a worker's default limit is only
    one core's share of the computer's memory.
    """

    def setup(self, worker: Any) -> None:
        self.fraction = worker.memory_manager.memory_pause_fraction
        worker.memory_manager.memory_pause_fraction = False
        if worker.status == Status.paused:
            worker.status = Status.running

    def teardown(self, worker: Any) -> None:
        worker.memory_manager.memory_pause_fraction = self.fraction


@contextmanager
def connect(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: start it, or check the address (tcp://HOST:8786)."
        ) from error
    name = f"vangan-{uuid.uuid4().hex}"
    with client:
        try:
            client.register_plugin(NeverPause(), name)
        except ImportError as error:
            raise InputError(f"A worker lacks napari-vangan {__version__}: install it everywhere.") from error
        try:
            yield client
        finally:
            with suppress(Exception):  # the scheduler may have gone
                client.unregister_worker_plugin(name)


def attempt_on_worker(task: Task, job: Callable[[Task], Work[T]], version: str) -> T | str:
    if version != __version__:
        return (
            f"A worker has napari-vangan {__version__}, not {version}: install the same version everywhere."
        )
    with _ONE_AT_A_TIME:
        return finish(attempting(job, task))


def attempting_on_cluster(
    client: Client, job: Callable[[Task], Work[T]], tasks: Sequence[Task]
) -> Work[list[T | str]]:
    """Dask gives the scan of a worker that dies to another, and gives up on one that kills several."""
    outcomes: dict[int, T | str] = {}
    pending = dict(
        enumerate(client.map(attempt_on_worker, list(tasks), job=job, version=__version__, pure=False))
    )
    while pending:
        yield Progress(
            f"{len(outcomes)} of {len(tasks)} scans done on the cluster", len(outcomes) / len(tasks)
        )
        time.sleep(0.1)
        for index in [index for index, future in pending.items() if future.done()]:
            try:
                outcomes[index] = pending[index].result(timeout=CONNECT_SECONDS)
            except TimeoutError:  # its worker died before handing it over, so it is being done again
                continue
            except KilledWorker:
                outcomes[index] = "It ended every worker that tried it: give the workers more memory."
            except Exception as error:  # the scheduler has gone
                outcomes[index] = (
                    f"The cluster could not do it ({type(error).__name__}): check it, and run again."
                )
            del pending[index]
    return [outcomes[index] for index in range(len(tasks))]
