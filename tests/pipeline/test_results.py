import errno
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.pipeline.origin import distinct_names, one_per_scan
from napari_vangan.pipeline.record import read_record
from napari_vangan.pipeline.results import Result, scanned_tissue, writing
from napari_vangan.progress import finish

SIZE = (10.0, 20.0, 20.0)


def result_of(source, bars=1, name="scan"):
    mask = np.zeros((8, 30, 30), bool)
    for bar in range(bars):
        mask[2:6, 3 + 8 * bar : 6 + 8 * bar, 2:28] = True
    if source:
        source.parent.mkdir(exist_ok=True)
        source.write_text(f"{source} {bars}")
    return Result(name, mask, SIZE, vg.measure(mask, SIZE), mask * 0.9, sources=[source] if source else [])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def components(path):
    return pd.read_csv(path)["components"].item()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_files_hold_the_result(tmp_path, out):
    result = result_of(tmp_path / "Jane Doe" / "scan.tif")
    paths = finish(writing(result, out))
    assert set(paths) == set(out.iterdir())
    assert (io.read_mask(out / "scan_mask.tif").data == result.mask).all()
    assert vg.read(out / "scan_skeleton.tif").voxel_size == SIZE
    row = pd.read_csv(out / "scan_summary.csv").iloc[0]
    assert row["total_length_um"] == pytest.approx(result.measurements.summary["total_length_um"])
    text = paths[-1].read_text("utf-8")
    assert "Jane" not in text
    assert (
        json.loads(text).items()
        >= {"format": 1, "voxel_size_um": list(SIZE), "region": "scanned box"}.items()
    )


def test_an_input_replaces_its_own_results_even_if_edited_or_moved(tmp_path, out):
    first = finish(writing(result_of(tmp_path / "a" / "scan.tif"), out))
    edited = result_of(tmp_path / "a" / "scan.tif", bars=2)
    assert finish(writing(edited, out)) == first
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert finish(writing(replace(edited, sources=[tmp_path / "b" / "scan.tif"]), out)) == first
    assert components(out / "scan_summary.csv") == 2


def test_a_namesake_gets_its_folders_name(tmp_path, out):
    for _ in range(2):
        finish(writing(result_of(tmp_path / "a" / "scan.tif", 1), out))
        finish(writing(result_of(tmp_path / "b" / "scan.tif", 2), out))
        finish(writing(result_of(None, 3), out))
    found = {path.name: components(path) for path in out.glob("*_summary.csv")}
    assert found == {"scan_summary.csv": 1, "b_scan_summary.csv": 2, "scan (2)_summary.csv": 3}


def test_a_users_own_file_is_never_replaced(tmp_path, out):
    out.mkdir()
    (out / "scan_mask.tif").write_text("drawn by hand")
    finish(writing(result_of(tmp_path / "a" / "scan.tif"), out))
    assert (out / "scan_mask.tif").read_text() == "drawn by hand"
    assert (out / "a_scan_mask.tif").exists()


def test_corrections_saved_over_a_result_are_kept(tmp_path, out):
    result = result_of(tmp_path / "scan.tif")
    first = finish(writing(result, out))
    (out / "scan_mask.tif").write_text("corrected in Fiji")
    (out / "scan_summary.csv").write_text("notes added in Excel")
    assert finish(writing(result, out)) == finish(writing(result, out)) == first
    kept = sorted(path.read_text() for path in set(out.iterdir()) - set(first))
    assert kept == ["corrected in Fiji", "notes added in Excel"]
    assert (io.read_mask(out / "scan_mask.tif").data == result.mask).all()


def test_no_old_file_is_left_beside_new_ones(tmp_path, out):
    source = tmp_path / "scan.tif"
    finish(writing(result_of(source), out))
    second = result_of(source, bars=2)
    finish(writing(second, out, images=False))
    assert (io.read_mask(out / "scan_mask.tif").data == second.mask).all()
    finish(writing(replace(second, measurements=None, voxel_size=None), out))
    assert set(contents(out)) == {"scan_probability.tif", "scan_mask.tif", "scan_settings.json"}


@pytest.mark.parametrize("name", ["../up", 'a:b*"c"?', "..", "é" * 300])
def test_any_layer_name_makes_file_names_in_the_folder(out, name):
    paths = finish(writing(result_of(None, name=name), out))
    assert set(paths) == set(out.iterdir())
    assert not any(set(path.name) & set('<>:"|?*') or path.name.startswith(".") for path in paths)


def test_a_full_disk_leaves_the_old_results(tmp_path, out, monkeypatch):
    finish(writing(result_of(tmp_path / "scan.tif"), out))
    before = contents(out)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(io, "write_csv", full)
    with pytest.raises(vg.InputError, match=r"scan_summary\.csv \(No space"):
        finish(writing(result_of(tmp_path / "scan.tif", 2), out))
    assert contents(out) == before
    assert len(list(out.iterdir())) == len(before)


def test_a_table_open_in_excel_leaves_the_old_results(tmp_path, out, monkeypatch):
    finish(writing(result_of(tmp_path / "scan.tif"), out))
    before, move = contents(out), Path.replace

    def locked(source, target):
        if out / "scan_summary.csv" in (source, target):
            raise PermissionError(errno.EACCES, "In use by another process")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(vg.InputError, match=r"scan_summary\.csv.*close it"):
        finish(writing(result_of(tmp_path / "scan.tif", 2), out))
    assert contents(out) == before


def test_cancelling_leaves_nothing(tmp_path, out):
    work = writing(result_of(tmp_path / "scan.tif"), out)
    while next(work).fraction < 1:
        pass
    work.close()
    assert not list(out.iterdir())


def test_a_kill_at_any_moment_mixes_nothing_and_the_next_run_recovers(tmp_path, out, monkeypatch):
    finish(writing(result_of(tmp_path / "scan.tif"), out))
    old, second = contents(out), result_of(tmp_path / "scan.tif", 2)
    moments, move = [], Path.replace

    def watched(source, target):
        move(source, target)
        if out in (source.parent, target.parent):
            moments.append(shutil.copytree(out, tmp_path / f"moment{len(moments)}"))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        finish(writing(second, out))
    new = contents(out)
    assert len(moments) > 2 * len(new)
    for folder in moments:
        seen = {name: data for name, data in contents(folder).items() if not name.startswith(".")}
        assert seen.items() <= old.items() or seen.items() <= new.items()
        assert "scan_settings.json" not in seen or seen in (old, new)
        finish(writing(second, folder))
        assert contents(folder) == new
        assert len(list(folder.iterdir())) == len(new)


def test_a_format_1_record_opens_and_a_newer_one_is_left_alone(tmp_path, out):
    source = tmp_path / "a" / "scan.tif"
    path = finish(writing(result_of(source), out))[-1]
    path.write_text(path.read_text().replace('"format": 1', '"format": 99'))
    assert finish(writing(result_of(source), out))[-1].name == "a_scan_settings.json"
    path.write_text('{"format": 1, "input": {"sha256": "00", "place": "00"}, "parts": ["mask.tif"]}')
    assert read_record(path)["parts"] == ["mask.tif"]


def test_names_in_a_batch_are_distinct_in_any_letter_case():
    paths = ["a/x.tif", "b/X.tif", "a/y.tif", "a/y.nii.gz", "a/z.tif", "p/c/w.tif", "q/c/w.tif"]
    assert distinct_names(list(map(Path, paths))) == ["a_x", "b_X", "y_tif", "y_nii_gz", "z", "w", "w (2)"]


def test_two_bands_are_one_scan():
    paths = list(map(Path, ["R_1_LF.mat", "R_1_HF.mat", "R_2_HF.mat", "a.tif", "./a.tif"]))
    assert one_per_scan(paths) == [paths[0], paths[2], paths[3]]


@pytest.mark.parametrize("surround", [4, 250])
@pytest.mark.parametrize("colour", [False, True])
def test_a_cameras_noisy_surround_is_not_tissue(surround, colour):
    disc = np.hypot(*np.mgrid[-300:300, -320:320]) < 290
    noise = np.random.default_rng(0).integers(-3, 4, (*disc.shape, 3))
    picture = (np.where(disc[..., None], (150, 90, 40), surround) + noise).astype(np.uint8)
    region, description = scanned_tissue(picture if colour else picture[..., 1])
    assert description == "field of view"
    assert (region != disc).sum() < 0.03 * disc.sum()
    assert scanned_tissue(picture[200:400, 200:400]) == (None, "scanned box")


@pytest.mark.parametrize("name", ["hrf/02_g.jpg", "chase_db1/Image_03L.jpg"])
def test_a_fundus_photograph_is_measured_within_its_disc(data, name):
    picture = vg.read(data / "retina" / name).data
    assert scanned_tissue(picture)[0].sum() == pytest.approx((picture.max(axis=-1) > 15).sum(), rel=0.04)
