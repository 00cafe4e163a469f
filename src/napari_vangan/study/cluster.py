"""Spreading a study's scans over a Dask cluster whose workers see the same folders."""

import time
from collections.abc import Sequence
from threading import Lock
from typing import TYPE_CHECKING

from napari_vangan import __version__
from napari_vangan.errors import InputError
from napari_vangan.progress import Progress, Work, finish
from napari_vangan.study.scans import Done, Task, attempting

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10
_ONE_AT_A_TIME = Lock()  # a worker has many threads by default, and memory for few scans


def attempt_on_worker(task: Task, version: str) -> Done | str:
    if version != __version__:
        return (
            f"A worker has napari-vangan {__version__}, not {version}: install the same version everywhere."
        )
    with _ONE_AT_A_TIME:
        return finish(attempting(task))


def connect(address: str) -> "Client":
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: start it, or check the address (tcp://HOST:8786)."
        ) from error


def attempting_on_cluster(tasks: Sequence[Task], client: "Client") -> Work[list[Done | str]]:
    """Dask gives the scan of a worker that dies to another, and gives up on one that kills several."""
    from distributed import KilledWorker

    outcomes: dict[int, Done | str] = {}
    pending = dict(enumerate(client.map(attempt_on_worker, list(tasks), version=__version__, pure=False)))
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
            except Exception as error:  # the scheduler has gone, or a worker lacks this package
                outcomes[index] = (
                    f"The cluster could not do it ({type(error).__name__}): check it, and run again."
                )
            del pending[index]
    return [outcomes[index] for index in range(len(tasks))]
