"""A user's work on a study reaches its statistics, and is never lost."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from napari_vangan import InputError, io, load
from napari_vangan.study import decide, run_study

CUBES = (20, 20, 20)


@pytest.fixture
def study(lab, tube, glowing, network, out):
    """Four mice in each group, with like vessels."""
    names = [f"{group}{mouse}" for group in "xy" for mouse in range(4)]
    images = {
        name: (glowing(tube(2 + int(name[1]) / 2, depth=5 + (name[0] == "y"))), CUBES) for name in names
    }
    folder = lab(images, "file,mouse,group\n" + "".join(f"{name},{name},{name[0]}\n" for name in names))
    return lambda **options: run_study(
        folder, out, sheet=folder / "sheet.csv", primary=["components"], **options
    )


def test_corrections_reach_the_statistics_and_outlast_a_rerun(study, network, out, tube):
    assert study().comparisons.loc[0, "difference"] == 0
    second_vessel = tube(1.5, depth=13)
    for name in ("y0", "y1", "y2"):
        load(out / f"{name}_settings.json").corrected(second_vessel.astype(np.uint8)).save(out)
    in_fiji = np.asarray(io.read(out / "y3_mask.tif").data) > 0
    io.write_tiff(out / "y3_mask.tif", in_fiji | second_vessel, CUBES)

    updated = study()
    assert (updated.reused, len(network.segmented)) == (4, 8)
    row = updated.comparisons.loc[0]
    assert (row.difference, row.p_adjusted < 0.05, row.holds_without_corrections) == (1, True, "no")
    assert "4 corrected" in updated.report.read_text("utf-8")
    assert list(study(modality="pact", threshold=0.6).summary["components"]) == [1] * 4 + [2] * 4


def test_an_excluded_scan_leaves_the_tests_and_the_report_says_why(study, out):
    study()
    with pytest.raises(InputError, match="Say why"):
        decide(out, "x0.tif", "excluded")
    decide(out, "x0.tif", "excluded", "the mouse <moved>")
    decide(out, "y0.tif", "accepted")
    updated = study()
    assert (updated.reused, *updated.comparisons.loc[0, ["n_a", "n_b"]]) == (8, 3, 4)
    assert list(updated.summary["review"][::4]) == ["excluded: the mouse <moved>", "accepted"]
    assert "holds_with_excluded_scans" in updated.comparisons
    assert "(x): excluded: the mouse &lt;moved&gt;" in updated.report.read_text("utf-8")
    decide(out, "x0.tif", None)
    assert study().comparisons.loc[0, "n_a"] == 4


def test_notes_added_to_a_table_are_kept_in_a_copy(study, out):
    study()
    study()
    assert not list(out.glob("summary_*"))
    annotated = pd.read_csv(out / "summary.csv").assign(note="checked on Monday").to_csv()
    (out / "summary.csv").write_text(annotated, "utf-8")
    notes = study().notes
    (copy,) = out.glob("summary_edited_*.csv")
    assert copy.read_text("utf-8") == annotated
    assert copy.name in notes[-1]


def test_a_rerun_that_lacks_the_voxel_size_deletes_nothing(lab, tube, out):
    folder = lab({"a": (tube(), None), "b": (tube(2), None)})
    run_study(folder, out, voxel_size=20)
    before = {path: path.read_bytes() for path in out.iterdir() if path.name != "study.json"}
    with pytest.raises(InputError, match="earlier report stays"):
        run_study(folder, out)
    assert before == {path: path.read_bytes() for path in before}

    io.write_tiff(folder / "b.tif", tube(2), CUBES)
    assert list(run_study(folder, out).failures) == ["a"]
    assert [path.read_bytes() for path in out.glob("summary_earlier_*")] == [before[out / "summary.csv"]]


def test_a_study_from_release_0_1_goes_on_with_its_edits_notes_and_pairing(tmp_path):
    """That release made the archive, by `vangan study scans --sheet scans/sheet.csv --out results`."""
    shutil.unpack_archive(Path(__file__).parent / "data" / "study_0.1.0.zip", tmp_path)
    folder, out = tmp_path / "scans", tmp_path / "results"
    old = pd.read_csv(out / "summary.csv", index_col="scan")
    assert load(out / "b_settings.json").mask.sum() * 0.02**3 == pytest.approx(
        old.loc["b", "vessel_volume_mm3"]
    )
    painted = np.asarray(io.read(out / "a_mask.tif").data) > 0
    added = np.zeros_like(painted)
    added[12:15, 2:5] = ~painted[12:15, 2:5]
    io.write_tiff(out / "a_mask.tif", painted | added, CUBES)
    (out / "subjects.csv").write_text("my notes")

    for _ in range(2):
        study = run_study(folder, out, sheet=folder / "sheet.csv")
        assert (study.done, study.failures, set(study.comparisons["test"])) == (4, {}, {"Wilcoxon"})
    assert load(out / "a_settings.json").mask[added].all()
    assert set(old.columns) <= set(study.summary.columns)
    assert [path.read_text() for path in out.glob("subjects_*.csv")] == ["my notes"]
    assert len(list(out.glob("*_settings.json"))) == 4
