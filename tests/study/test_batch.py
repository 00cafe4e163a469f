import re
import shutil
from html import escape

import numpy as np
import pandas as pd
import pytest

from napari_vangan import InputError, analyze, io
from napari_vangan.models import catalog, storage
from napari_vangan.progress import finish
from napari_vangan.settings import Settings
from napari_vangan.study import studying, tasks


def start(folder, out, **choices):
    return studying(folder, out, **{"sheet": folder / "sheet.csv", "settings": Settings(), **choices})


def study(folder, out, **choices):
    return finish(start(folder, out, **choices))


def summary(out):
    return pd.read_csv(out / "summary.csv", index_col="scan")


def test_a_study_agrees_with_single_scans_at_each_threshold(folder, out, tmp_path):
    taken = {"modality": "rsom", "depth": "+z", "vessels": "bright", "scale": 1}
    assert study(folder, out, settings=Settings(**taken)).failures == {}
    singles = [analyze(folder / f"{name}.tif", **taken) for name in "abcd"]
    singles[0].save(tmp_path)
    row = pd.read_csv(out / "comparisons.csv", index_col="metric").loc["vessel_volume_mm3"]
    assert (row.group_a, row.group_b, row.n_a, row.n_b) == ("sham", "drug", 1, 2)
    for threshold, column in ((0.7, "difference_at_0.7"), (0.5, "difference")):
        volumes = [result.replace(threshold=threshold).summary["vessel_volume_mm3"] for result in singles]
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
        {"voxel_size": 16},
    ):
        assert [reused(**change), reused()] == [0, 0]


def test_a_stopped_run_loses_only_the_scan_in_hand(folder, out):
    report = study(folder, out).report.read_bytes()
    work = start(folder, out, settings=Settings(threshold=0.6))
    while not next(work).stage.startswith("Scan 3 of 4: Measuring"):
        pass
    work.close()
    assert (out / "report.html").read_bytes() == report
    assert study(folder, out, settings=Settings(threshold=0.6)).reused == 2


def test_bad_scans_are_named_and_the_rest_go_on(folder, out, samples, monkeypatch):
    (folder / "a.tif").write_bytes((folder / "a.tif").read_bytes()[:5000])
    io.write_tiff(folder / "b.tif", samples[1].scan, None)
    (folder / "d.tif").unlink()
    (folder / "notes.txt").write_text("hello")
    io.write_tiff(folder / "e.tif", samples[4].scan[:, :39], samples[4].voxel_size)
    thumbnail = tasks.thumbnail

    def faulty(result):
        if result.name == "e":
            raise RuntimeError(f"trouble with {folder / 'e.tif'}")
        return thumbnail(result)

    monkeypatch.setattr(tasks, "thumbnail", faulty)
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
    io.write_tiff(folder / "c.tif", np.zeros((24, 40, 40)), (19, 19, 19))
    shutil.copy(folder / "d.tif", folder / "e.tif")
    result = study(folder, out)
    flags = summary(out)["flags"]
    assert "identical to b" in flags["a"]
    assert re.match("No vessels.*voxel size is 19 x 19 x 19", flags["c"])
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


def test_a_report_says_when_the_groups_are_too_small_for_so_many_tests(lab, tube, out):
    names = [f"{group}{mouse}" for group in "xy" for mouse in range(4)]
    images = {name: (tube(2 + at / 2), (20, 20, 20)) for at, name in enumerate(names)}
    folder = lab(images, "file,mouse,group\n" + "".join(f"{name},{name},{name[0]}\n" for name in names))
    assert any("too small" in note and "Name the primary" in note for note in study(folder, out).notes)
    named = study(folder, out, primary=["mean_diameter_um"])
    assert (named.notes, named.comparisons.loc[0, "p_adjusted"]) == ([], pytest.approx(2 / 70))
    page = " ".join(named.report.read_text("utf-8").split())
    assert page.index("Primary endpoints") < page.index("Exploratory")
    assert "whose confidence was 97%." in page


def test_a_course_has_a_line_for_each_subject_and_missed_visits_are_listed(lab, tube, out):
    visits = [(group, mouse, day) for group in "xy" for mouse in "12" for day in ("D0", "D7", "D14")][:-1]
    sheet = "file,group,mouse,day\n" + "".join(f"{''.join(visit)},{','.join(visit)}\n" for visit in visits)
    folder = lab({"".join(visit): (tube(2 + at / 3), (20, 20, 20)) for at, visit in enumerate(visits)}, sheet)
    result = study(folder, out, primary=["mean_diameter_um"])
    assert "Missed or unusable visits, left out of the tests that need them: 2 (y) at D14." in result.notes
    first_plot = result.report.read_text("utf-8").split("</svg>")[0]
    lines = re.findall(r'class="course" points="([^"]*)', first_plot)
    assert [len(line.split()) for line in lines] == [3, 3, 3, 2]
