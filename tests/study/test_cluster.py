import socket
import time

import pandas as pd
import psutil
import pytest
from distributed import LocalCluster
from distributed.core import Status

from napari_vangan import InputError
from napari_vangan.progress import finish
from napari_vangan.settings import Settings
from napari_vangan.study import cluster, studying


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_results(folder, tmp_path):
    (folder / "bad.tif").write_text("no image")
    choices = {"sheet": folder / "sheet.csv", "settings": Settings()}
    here = finish(studying(folder, tmp_path / "here", **choices))
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path / "dask")}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local:
        victims = [psutil.Process(local.workers[0].pid)]

        def kill_once_busy(_):
            busy = local.scheduler.workers[local.workers[0].worker_address].processing if victims else ()
            if busy and list((tmp_path / "there").glob(".*.writing")):
                victims.pop().kill()

        work = studying(folder, tmp_path / "there", scheduler=local.scheduler_address, **choices)
        there = finish(work, kill_once_busy)
    assert not victims
    assert (there.done, there.failures) == (4, here.failures)
    assert {p.name for p in (tmp_path / "there").iterdir()} == {p.name for p in (tmp_path / "here").iterdir()}
    for name in ("summary.csv", "comparisons.csv"):
        pd.testing.assert_frame_equal(*(pd.read_csv(tmp_path / side / name) for side in ("here", "there")))


def test_no_scheduler_at_the_address_costs_no_earlier_report(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    report = finish(studying(folder, tmp_path / "out", settings=Settings())).report
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            finish(studying(folder, tmp_path / "out", settings=Settings(), scheduler=address))
    assert report.exists()


def test_a_worker_that_has_paused_for_memory_still_does_its_scans(lab, tube, out):
    """As `dask worker --nthreads 1 --no-nanny` does on a computer with many cores."""
    folder = lab({"a": (tube(), (20, 20, 20))})
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(out.parent / "dask")}
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", memory_limit="1MB", **options
    ) as local:
        worker, deadline = local.workers[0], time.monotonic() + 120

        def within_time(_=None):
            assert time.monotonic() < deadline

        while worker.status != Status.paused:
            time.sleep(0.05)
            within_time()
        assert finish(studying(folder, out, scheduler=local.scheduler_address), within_time).done == 1
        assert worker.memory_manager.memory_pause_fraction
