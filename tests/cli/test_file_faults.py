import errno
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from napari_vangan import io
from napari_vangan.cli import options

COMMANDS = [
    "segment scan.tif --out out",
    "segment scan.tif --zarr --out out",
    "measure truth/scan.tif --extras --out out",
    "study . --out out",
    "synth --shape 16 32 32 --out out",
    "evaluate truth/scan.tif --labels truth/scan.tif --out out",
]


@pytest.fixture(autouse=True)
def inputs(scan, sample):
    io.write_tiff(scan.parent / "truth" / "scan.tif", sample.mask, sample.voxel_size)


def contents(folder="out"):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_a_disk_that_fills_up_leaves_the_old_results(vangan, command):
    resource = pytest.importorskip("resource")
    assert vangan(command).status == 0
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    largest = max(len(content or b"") for content in before.values())
    for room in (100, largest // 2, largest - 1):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))  # the system refuses further bytes
        try:
            ran = vangan(command)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert (ran.status, len(ran.errors), contents()) == (1, 1, before)
        assert "Cannot write out" in ran.errors[0] and "free space" in ran.errors[0]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_read_only_folder_is_named(vangan, monkeypatch, command):
    """Refused here rather than by chmod, which binds neither root nor Windows."""

    def refuse(path, *_, **__):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(os, "mkdir", refuse)
    ran = vangan(command)
    assert (ran.status, len(ran.errors), Path("out").exists()) == (1, 1, False)
    assert "choose a writable folder" in ran.errors[0]


def test_a_study_table_open_in_excel_stops_the_run_at_once_and_costs_no_scan(vangan, monkeypatch):
    vangan("study . --out out")
    before, open_ = contents(), Path.open

    def locked(path, *args, **options):
        if path.name == "summary.csv":
            raise PermissionError(errno.EACCES, "In use by another process")
        return open_(path, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", locked)
        ran = vangan("study . --threshold 0.6 --out out")
    assert (ran.status, len(ran.errors)) == (1, 1)
    assert "summary.csv" in ran.errors[0] and "close it" in ran.errors[0]
    assert "1 already done" in vangan("study . --out out").out
    assert contents() == before


def test_a_process_killed_halfway_through_a_file_leaves_the_old_results(vangan):
    vangan("measure truth/scan.tif --out out")
    before = contents()
    code = (
        "import os, tifffile; from napari_vangan.cli import main;"
        "tifffile.imwrite = lambda path, *_, **__: (path.write_bytes(b'II*'), os._exit(9));"
        "main('measure truth/scan.tif --voxel-size 5 --out out'.split())"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert contents().items() > before.items()
    assert vangan("measure truth/scan.tif --out out").status == 0
    assert contents() == before


def test_spaces_accents_and_brackets_in_every_name(vangan, scan):
    folder, out, name = Path("étude [2] 血管"), Path("mes résultats"), "souris n°1, côté 2.5 #a 50%"
    folder.mkdir()
    scan.rename(folder / f"{name}.TIF")
    assert vangan("segment --zarr --out", out, folder / "*.TIF").status == 0
    assert vangan("measure --out", out, out / f"{name}_mask.ome.zarr").status == 0
    Path("données.csv").write_text(f"file;subject;group\n{name};Zoé;témoin\n", "cp1252")
    assert vangan("study --sheet données.csv --out", out, folder).status == 0
    row, single = (pd.read_csv(out / file).iloc[0] for file in ("summary.csv", f"{name}_mask_summary.csv"))
    assert (row["scan"], row["group"], row["segments"]) == (name, "témoin", single["segments"])


@pytest.mark.parametrize("typed", ["~/results", "~\\results"])
def test_the_home_folder_where_the_shell_leaves_it_to_us(typed):
    assert options.with_home(typed) == str(Path.home() / "results")
    assert options.with_home("~$sheet.xlsx") == "~$sheet.xlsx"
