import re
import shutil
from html import escape

import numpy as np
import pandas as pd
import pytest

from napari_vangan import InputError, io
from napari_vangan.models import catalog, storage
from napari_vangan.pipeline.jobs import Job
from napari_vangan.pipeline.run import segmenting_file
from napari_vangan.progress import finish
from napari_vangan.settings import Settings
from napari_vangan.study import scans, studying


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def start(folder, out, **choices):
    return studying(folder, out, **{"sheet": folder / "sheet.csv", "settings": Settings(), **choices})


def study(folder, out, **choices):
    return finish(start(folder, out, **choices))


def summary(out):
    return pd.read_csv(out / "summary.csv", index_col="scan")


def test_a_study_agrees_with_single_scans_at_each_threshold(folder, out, tmp_path):
    assert study(folder, out).failures == {}
    row = pd.read_csv(out / "comparisons.csv", index_col="metric").loc["vessel_volume_mm3"]
    assert (row.group_a, row.group_b, row.n_a, row.n_b) == ("sham", "drug", 1, 2)
    for threshold, column in ((0.7, "difference_at_0.7"), (0.5, "difference")):
        jobs = (
            segmenting_file(Job(folder / f"{n}.tif"), tmp_path, Settings(threshold=threshold)) for n in "abcd"
        )
        volumes = [finish(work).summary["vessel_volume_mm3"] for work in jobs]
        assert row[column] == pytest.approx(np.mean(volumes[2:]) - np.mean(volumes[:2]))
    assert list(summary(out)["vessel_volume_mm3"]) == pytest.approx(volumes)
    for part in ("probability.tif", "mask.tif", "skeleton.tif", "summary.csv", "segments.csv"):
        assert (out / f"a_{part}").read_bytes() == (tmp_path / f"a_{part}").read_bytes()


def test_a_rerun_redoes_only_what_changed(folder, out, samples, tmp_path):
    study(folder, out)
    first = {name: (out / name).read_bytes() for name in ("summary.csv", "comparisons.csv", "report.html")}
    folder = shutil.move(folder, tmp_path / "moved")
    assert study(folder, out).reused == 4
    assert first == {name: (out / name).read_bytes() for name in first}

    io.write_tiff(folder / "a.tif", samples[4].scan, samples[4].voxel_size)
    (out / "b_segments.csv").unlink()
    io.write_tiff(folder / "c_roi.tif", np.tri(40, dtype=bool), None)
    assert study(folder, out).reused == 1
    assert {path.name[:2] for path in out.glob("*_mask.tif")} == {"a_", "b_", "c_", "d_"}
    assert len(list(out.glob("*_mask.tif"))) == 4
    io.write_tiff(folder / "c_roi.tif", ~np.tri(40, dtype=bool), None)
    assert study(folder, out).reused == 3


def test_other_settings_or_weights_redo_a_scan(folder, out, tmp_path):
    for name in "bcd":
        (folder / f"{name}.tif").unlink()
    model = shutil.copy(catalog.resolve(None, 3), tmp_path / "mine.safetensors")

    def reused(voxel_size=None, **settings):
        result = study(folder, out, sheet=None, settings=Settings(**settings), voxel_size=voxel_size)
        assert not result.failures
        return result.reused

    assert [reused(), reused(model=str(model))] == [0, 1]
    config, tensors = storage.load(model)
    storage.save(model, config, {name: 0 * tensor for name, tensor in tensors.items()})
    for change in (
        {"model": str(model)},
        {"threshold": 0.6},
        {"min_size": 9},
        {"modality": "pact"},
        {"voxel_size": 10},
    ):
        assert [reused(**change), reused()] == [0, 0]


def test_a_stopped_run_loses_only_the_scan_in_hand_and_leaves_no_stale_report(folder, out):
    study(folder, out)
    work = start(folder, out, settings=Settings(threshold=0.6))
    while not next(work).stage.startswith("c (3 of 4): Measuring"):
        pass
    work.close()
    assert not [*out.glob("report.html"), *out.glob("summary.csv"), *out.glob(".*")]
    assert study(folder, out, settings=Settings(threshold=0.6)).reused == 2


def test_bad_scans_are_named_and_the_rest_go_on(folder, out, samples, monkeypatch):
    (folder / "a.tif").write_bytes((folder / "a.tif").read_bytes()[:5000])
    io.write_tiff(folder / "b.tif", samples[1].scan, None)
    (folder / "d.tif").unlink()
    (folder / "notes.txt").write_text("hello")
    io.write_tiff(folder / "e.tif", samples[4].scan[:, :39], samples[4].voxel_size)
    thumbnail = scans.thumbnail

    def faulty(image, *rest):
        if image.shape[1] == 39:
            raise RuntimeError(f"trouble with {folder / 'e.tif'}")
        return thumbnail(image, *rest)

    monkeypatch.setattr(scans, "thumbnail", faulty)
    result = study(folder, out)
    assert (set(result.failures), list(summary(out).index)) == ({"a", "b", "d.tif", "e"}, ["c"])
    page = result.report.read_text("utf-8")
    assert all(f"<b>{name}</b>" in page for name in [*result.failures, "notes.txt"])
    assert "No scan of sham has results." in page
    assert "Jane" not in page
    assert {"metric", "p_adjusted"} <= set(pd.read_csv(out / "comparisons.csv"))


def test_a_report_is_written_though_every_scan_fails(folder, out):
    for path in folder.glob("*.tif"):
        path.write_text("no image")
    result = study(folder, out)
    assert len(result.failures) == 4
    assert "4 failed" in result.report.read_text("utf-8")


def test_names_stay_text_and_the_page_stands_alone(folder, out):
    group, subject = "<img src=x onerror=alert(1)>", "=1+1"
    sheet = folder / "sheet.csv"
    sheet.write_text(sheet.read_text().replace("drug", group).replace("m1", subject))
    page = study(folder, out).report.read_text("utf-8")
    assert escape(group) in page
    assert group not in page
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert page.count("data:image/jpeg") == 4
    subjects = pd.read_csv(out / "subjects.csv").drop(columns=["group", "subject", "scans"])
    assert page.count("<circle") == subjects.count().sum() > 60
    assert summary(out).loc["a", "subject"] == "'=1+1"
    assert not any(b"Jane" in path.read_bytes() for path in out.iterdir())


def test_suspect_scans_are_flagged_and_kept(folder, out):
    shutil.copy(folder / "a.tif", folder / "b.tif")
    io.write_tiff(folder / "c.tif", np.ones((24, 40, 40)), (10, 10, 10))
    shutil.copy(folder / "d.tif", folder / "e.tif")
    result = study(folder, out)
    flags = summary(out)["flags"]
    assert "identical to b" in flags["a"]
    assert re.match("No vessels.*voxel size is 10 x 10 x 10", flags["c"])
    assert "not in the sheet" in flags["e"]
    table = pd.read_csv(out / "comparisons.csv", index_col="metric")
    assert (table.loc["components", "n_b"], table.loc["mean_diameter_um", "n_b"]) == (2, 1)
    assert any("can reach p < 0.05" in note for note in result.notes)


def test_another_studys_report_and_the_sheet_are_never_replaced(folder, out, samples, tmp_path):
    report = study(folder, out).report.read_bytes()
    io.write_tiff(tmp_path / "other" / "a.tif", samples[4].scan, samples[4].voxel_size)
    with pytest.raises(InputError, match="not from this study"):
        study(tmp_path / "other", out, sheet=None)
    with pytest.raises(InputError, match="replace the sheet"):
        study(folder, out, sheet=out / "summary.csv")
    assert (out / "report.html").read_bytes() == report
