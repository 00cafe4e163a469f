import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.pipeline import part_path, read_record, saving
from napari_vangan.pipeline.provenance import distinct_names, one_per_scan

SIZE = (10.0, 20.0, 20.0)


def result_of(source, bars=1, name="scan", **choices):
    mask = np.zeros((8, 30, 30), bool)
    for bar in range(bars):
        mask[2:6, 3 + 8 * bar : 6 + 8 * bar, 2:28] = True
    if source:
        io.write_tiff(source, mask, SIZE)
    return vg.analyze(source or mask, SIZE, **choices).replace(name=name)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def components(path):
    return pd.read_csv(path)["components"].item()


def test_the_files_hold_the_result(tmp_path, out):
    result = result_of(tmp_path / "Jane Doe" / "scan.tif")
    record = result.save(out)
    assert {record, *(part_path(record, part) for part in read_record(record)["parts"])} == set(out.iterdir())
    assert (io.read_mask(out / "scan_mask.tif").data == result.mask).all()
    assert vg.read(out / "scan_skeleton.tif").voxel_size == SIZE
    row = pd.read_csv(out / "scan_summary.csv").iloc[0]
    assert row["total_length_um"] == pytest.approx(result.measurements.summary["total_length_um"])
    text = record.read_text("utf-8")
    assert "Jane" not in text
    assert (
        json.loads(text).items()
        >= {"format": 1, "voxel_size_um": list(SIZE), "region": "scanned box"}.items()
    )


def test_an_input_replaces_its_own_results_even_if_edited_or_moved(tmp_path, out):
    first = result_of(tmp_path / "a" / "scan.tif").save(out)
    edited = result_of(tmp_path / "a" / "scan.tif", bars=2)
    assert edited.save(out) == first
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert vg.analyze(tmp_path / "b" / "scan.tif").save(out) == first
    assert components(out / "scan_summary.csv") == 2


def test_a_namesake_gets_its_folders_name(tmp_path, out):
    for _ in range(2):
        result_of(tmp_path / "a" / "scan.tif", 1).save(out)
        result_of(tmp_path / "b" / "scan.tif", 2).save(out)
        result_of(None, 3).save(out)
    found = {path.name: components(path) for path in out.glob("*_summary.csv")}
    assert found == {"scan_summary.csv": 1, "b_scan_summary.csv": 2, "scan (2)_summary.csv": 3}


def test_a_users_own_file_is_never_replaced(tmp_path, out):
    out.mkdir()
    (out / "scan_mask.tif").write_text("drawn by hand")
    result_of(tmp_path / "a" / "scan.tif").save(out)
    assert (out / "scan_mask.tif").read_text() == "drawn by hand"
    assert (out / "a_scan_mask.tif").exists()


def test_corrections_saved_over_a_result_are_kept(tmp_path, out):
    result = result_of(tmp_path / "scan.tif")
    first = result.save(out)
    (out / "scan_mask.tif").write_text("corrected in Fiji")
    (out / "scan_summary.csv").write_text("notes added in Excel")
    assert result.save(out) == result.save(out) == first
    kept = sorted(path.read_text() for path in out.glob("*edited*"))
    assert kept == ["corrected in Fiji", "notes added in Excel"]
    assert (io.read_mask(out / "scan_mask.tif").data == result.mask).all()


def test_extras_in_the_folder_are_brought_up_to_date(tmp_path, out):
    result_of(tmp_path / "scan.tif").save(out, extras=True)
    before = contents(out)
    result_of(tmp_path / "scan.tif", bars=2).save(out)
    assert contents(out).keys() == before.keys()
    assert [name for name, _ in contents(out).items() & before.items()] == ["scan_methods.txt"]


def test_tables_are_not_replaced_by_another_regions_nor_by_none(tmp_path, out):
    result = result_of(tmp_path / "scan.tif", bars=3)
    result.save(out)
    before, rows = contents(out), np.mgrid[:30, :30][0]
    others = [result.replace(roi=rows < 8), result.replace(roi=rows < 16), result.replace(voxel_size=None)]
    for _ in range(2):
        stems = [other.save(out).name.removesuffix("_settings.json") for other in others]
        assert stems == ["scan_in_region", "scan_in_region (2)", "scan_unmeasured"]
    assert contents(out).items() > before.items()
    assert [components(out / f"{stem}_summary.csv") for stem in stems[:2]] == [1, 2]


def test_each_value_of_a_label_image_keeps_its_tables(tmp_path, out):
    labels = np.zeros((30, 40), np.uint8)
    labels[3:6, 5:35], labels[13:16, 5:35], labels[23:26, 5:35] = 2, 3, 3
    io.write_tiff(tmp_path / "scan.tif", labels, (5, 5))
    for value in (2, 3, 2):
        vg.analyze(tmp_path / "scan.tif", values=value).save(out)
    found = {path.name: components(path) for path in out.glob("*_summary.csv")}
    assert found == {"scan_summary.csv": 1, "scan_values3_summary.csv": 2}


def test_runs_at_once_each_get_their_own_whole_result(tmp_path, out):
    series = np.stack([result_of(None, bars).mask for bars in (1, 2, 3)]) * np.uint8(255)
    tifffile.imwrite(tmp_path / "scan.tif", series, imagej=True, metadata={"axes": "TZYX"})
    results = [vg.analyze(tmp_path / "scan.tif", SIZE, time=time) for time in (0, 1, 2, 2)]
    assert [result.summary["components"] for result in results] == [1, 2, 3, 3]
    for attempt in range(5):
        with ThreadPoolExecutor(len(results)) as threads:
            records = list(threads.map(vg.Result.save, results, repeat(out / str(attempt))))
        assert len(set(records)) == 3
        for result, record in zip(results, records, strict=True):
            assert np.array_equal(vg.read(part_path(record, "mask.tif")).data > 0, result.mask)
            assert components(part_path(record, "summary.csv")) == result.summary["components"]


@pytest.mark.parametrize("name", ["../up", 'a:b*"c"?', "..", "é" * 300])
def test_any_layer_name_makes_file_names_in_the_folder(out, name):
    assert result_of(None, name=name).save(out).parent == out
    paths = list(out.iterdir())
    assert not any(set(path.name) & set('<>:"|?*') or path.name.startswith(".") for path in paths)


def test_a_full_disk_leaves_the_old_results(tmp_path, out, monkeypatch):
    result_of(tmp_path / "scan.tif").save(out)
    before = contents(out)

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(io, "write_csv", full)
    with pytest.raises(vg.InputError, match=r"scan_summary\.csv \(No space"):
        result_of(tmp_path / "scan.tif", 2).save(out)
    assert contents(out) == before
    assert len(list(out.iterdir())) == len(before)


def test_a_table_open_in_excel_leaves_the_old_results(tmp_path, out, monkeypatch):
    result_of(tmp_path / "scan.tif").save(out)
    before, move = contents(out), Path.replace

    def locked(source, target):
        if out / "scan_summary.csv" in (source, target):
            raise PermissionError(errno.EACCES, "In use by another process")
        return move(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(vg.InputError, match=r"scan_summary\.csv.*close it"):
        result_of(tmp_path / "scan.tif", 2).save(out)
    assert contents(out) == before


def test_cancelling_leaves_nothing(tmp_path, out):
    work = saving(result_of(tmp_path / "scan.tif"), out)
    while next(work).fraction < 1:
        pass
    work.close()
    assert not list(out.iterdir())


def test_a_kill_at_any_moment_mixes_nothing_and_the_next_run_recovers(tmp_path, out, monkeypatch):
    result_of(tmp_path / "scan.tif").save(out)
    old, second = contents(out), result_of(tmp_path / "scan.tif", 2)
    moments, move = [], Path.replace

    def watched(source, target):
        move(source, target)
        if out in (source.parent, target.parent):
            moments.append(shutil.copytree(out, tmp_path / f"moment{len(moments)}"))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        second.save(out)
    new = contents(out)
    assert len(moments) > 2 * len(new)
    monkeypatch.setattr("psutil.pid_exists", lambda _: False)
    for folder in moments:
        os.utime(folder / ".vangan.lock", (0, 0))  # the run that held it is long gone
        seen = {name: data for name, data in contents(folder).items() if not name.startswith(".")}
        assert seen.items() <= old.items() or seen.items() <= new.items()
        assert "scan_settings.json" not in seen or seen in (old, new)
        second.save(folder)
        assert contents(folder) == new
        assert len(list(folder.iterdir())) == len(new)


def test_a_format_1_record_opens_and_a_newer_one_is_left_alone(tmp_path, out):
    source = tmp_path / "a" / "scan.tif"
    path = result_of(source).save(out)
    path.write_text(path.read_text().replace('"format": 1', '"format": 99'))
    assert result_of(source).save(out).name == "a_scan_settings.json"
    path.write_text('{"format": 1, "input": {"sha256": "00", "place": "00"}, "parts": ["mask.tif"]}')
    assert read_record(path)["parts"] == ["mask.tif"]


def test_names_in_a_batch_are_distinct_in_any_letter_case():
    paths = ["a/x.tif", "b/X.tif", "a/y.tif", "a/y.nii.gz", "a/z.tif", "p/c/w.tif", "q/c/w.tif"]
    assert distinct_names(list(map(Path, paths))) == ["a_x", "b_X", "y_tif", "y_nii_gz", "z", "w", "w (2)"]


def test_two_bands_are_one_scan(tmp_path):
    paths = [tmp_path / name for name in ("R_1_LF.mat", "R_1_HF.mat", "R_2_HF.mat", "a.tif", "./a.tif")]
    for path in paths:
        path.touch()
    assert one_per_scan(paths) == [paths[0], paths[2], paths[3]]
