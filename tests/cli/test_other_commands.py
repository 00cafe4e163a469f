import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import napari_vangan as vg
from napari_vangan import io


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from napari_vangan.cli import main; main(['--help']); main(['segment', '--help']);"
        "sys.exit(sorted({'torch', 'numpy', 'pandas', 'napari'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, errors="replace")
    assert (done.returncode, done.stderr) == (0, "")
    assert "--voxel-size Z Y X" in done.stdout


def test_a_faulty_command_line_exits_with_2(vangan):
    ran = vangan("segment scan.tif")
    assert ran.status == 2
    assert "--out" in ran.errors[-1]


def test_demo_with_no_screen_writes_a_segmented_sample_and_says_where(vangan, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    ran = vangan("demo")
    assert ran.status == 0
    assert "no screen" in ran.out
    assert pd.read_csv("vangan-demo/sample_summary.csv")["segments"].item() > 5


def test_demo_keeps_a_users_file_of_the_same_name(vangan):
    Path("sample.tif").write_text("mine")
    assert vangan("demo --out .").status == 1
    assert Path("sample.tif").read_text() == "mine"


@pytest.mark.skipif(sys.platform != "linux", reason="on other systems Qt brings all that it needs")
def test_demo_names_the_libraries_that_qt_lacks_and_their_packages(vangan, monkeypatch):
    ldd = Path("ldd").resolve()
    lines = [
        f"{name} => not found" for name in ("libxcb-cursor.so.0", "libxkbcommon-x11.so.0", "libEGL.so.1")
    ]
    ldd.write_text("#!/bin/sh\n" + "".join(f"echo '\t{line}'\n" for line in [*lines, "libc.so.6 => /lib/c"]))
    ldd.chmod(0o755)
    monkeypatch.setenv("PATH", str(ldd.parent))
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    message = " ".join(vangan("demo").errors)
    assert "libxcb-cursor.so.0" in message
    assert message.endswith("apt install libegl1 libxcb-cursor0 libxkbcommon-x11-0")


def test_synthetic_scans_are_seeded_and_can_be_scored(vangan):
    options = "--shape 24 48 48 --diameter 4 8 --modality pact"
    assert vangan(f"synth --out a --count 2 {options}").status == 0
    vangan(f"synth --out b --seed 1 {options}")
    assert (
        Path("a/pact_1.tif").read_bytes()
        == Path("b/pact_1.tif").read_bytes()
        != Path("a/pact_0.tif").read_bytes()
    )
    assert vangan("evaluate a --modality pact --out scores.csv").status == 0
    row = pd.read_csv("scores.csv").set_index("file").loc["pact_1.tif"]
    mask = vg.segment(vg.read("a/pact_1.tif"), modality="pact") > 0.5
    truth = io.read_mask("a/pact_1_truth.tif").data
    assert row["iou"] == pytest.approx((mask & truth).sum() / (mask | truth).sum())


def test_a_finished_mask_is_scored_as_it_is(vangan):
    truth, mask = np.zeros((2, 8, 16, 20), bool)
    truth[2:5, 4:7], mask[2:5, 4:7, :10] = True, True
    io.write_tiff("a_mask.tif", mask, None)
    assert "has no label" in vangan("evaluate a_mask.tif").errors[0]
    io.write_tiff("a_truth.tif", truth, None)
    io.write_tiff("labels/a.tif", truth, None)
    for arguments in ("*.tif", "a_mask.tif --labels labels", "a_mask.tif --truth labels/a.tif"):
        assert vangan(f"evaluate {arguments} --out scores.csv").status == 0
        row = pd.read_csv("scores.csv").iloc[0]
        assert list(row[["f1", "iou", "sensitivity", "specificity"]]) == pytest.approx([2 / 3, 0.5, 0.5, 1])
    Path("mine.csv").write_text("a,b")
    assert vangan("evaluate a_mask.tif --out mine.csv").status == 1
    assert Path("mine.csv").read_text() == "a,b"


def test_study_names_a_bad_scan_in_its_exit_status(vangan, scan):
    Path("bad.tif").write_text("no image")
    ran = vangan("study . --out .")
    assert (ran.status, len(ran.errors), "bad.tif" in ran.errors[0]) == (1, 1, True)
    Path("bad.tif").unlink()
    ran = vangan("study . --out .")
    assert (ran.status, "0 measured, 1 already done" in ran.out) == (0, True)
