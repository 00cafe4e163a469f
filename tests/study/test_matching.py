import numpy as np
import pytest
import scipy.io

from napari_vangan import InputError, io
from napari_vangan.study.matching import match_files
from napari_vangan.study.sheet import Row


@pytest.fixture
def match(tmp_path):
    def match(files, rows=(), regions=None):
        for name in files.split():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            if name.endswith(".mat"):
                scipy.io.savemat(tmp_path / name, {"R": np.ones((5, 5, 5))})
            else:
                io.write_tiff(tmp_path / name, np.ones((5, 5, 5)), None)
        rows = [row if isinstance(row, Row) else Row(row, "m", "g") for row in rows]
        return match_files(tmp_path, tmp_path / "out", rows, regions and tmp_path / regions)

    return match


def regions_of(match):
    return {entry.name: entry.roi and entry.roi.name for entry in match.scans}


@pytest.mark.parametrize(
    "written", ["m1.tif", "M1.TIF", "m1", "./m1.tif", r"D:\study\m1.tif", '"/old/place/m1.tif"']
)
def test_ways_to_name_a_file(match, written):
    found = match("m1.tif m10.tif", [written])
    assert [(entry.file, entry.row and entry.row.group) for entry in found.scans] == [
        ("m1.tif", "g"),
        ("m10.tif", None),
    ]


def test_subfolders_and_bands(match):
    found = match(
        "d1/s.tif d2/s.tif s.tif R_1_LF.mat R_1_HF.mat", [r"d1\s.tif", "d2/s.tif", "d3/s.tif", "R_1_HF.mat"]
    )
    assert [entry.name for entry in found.scans if entry.row] == ["d1_s", "d2_s", "R_1"]
    assert (len(found.scans), list(found.failures)) == (4, ["d3/s.tif"])


def test_a_path_may_start_with_the_studys_own_folder(match, tmp_path):
    assert [
        entry.row and entry.row.group for entry in match("m1.tif", [f"{tmp_path.name}\\m1.tif"]).scans
    ] == ["g"]


@pytest.mark.parametrize(
    ("folder", "rows"),
    [
        ("d/", ["d/R_1_HF.mat", "d/R_1_LF.mat"]),
        ("", ["R_1_LF", "R_1_HF"]),
        ("", ["r_1_hf.MAT"]),
        ("", ["R_1"]),
    ],
)
def test_any_name_for_a_pair_of_bands_is_one_scan(match, folder, rows):
    found = match(f"{folder}R_1_LF.mat {folder}R_1_HF.mat", rows)
    assert ([(entry.name, entry.row and entry.row.group) for entry in found.scans], found.failures) == (
        [("R_1", "g")],
        {},
    )


def test_accents_match_however_they_are_encoded(match):
    row = Row("b\u00e9.tif", "m", "g", region="Tum\u00e9")  # macOS may store the accent apart from its letter
    assert regions_of(match("be\u0301.tif tume\u0301.roi", [row])) == {"be\u0301": "tume\u0301.roi"}


def test_a_name_that_fits_two_files_is_not_guessed(match):
    assert "may be" in match("a.tif a.tiff", ["a"]).failures["a"]


def test_one_scan_in_two_groups_is_refused(match):
    with pytest.raises(InputError, match="twice"):
        match("a.tif", ["a.tif", Row("a", "m", "other")])


def test_regions_are_paired_by_name_and_are_not_scans(match):
    rows = [Row("c.tif", "m", "g", region="outline.tif"), Row("d.tif", "m", "g", region="gone.zip")]
    found = match("a.tif A_RoiSet.zip a1.tif b.tif b-roi.tif c.tif outline.tif d.tif e.tif e.roi e.zip", rows)
    assert regions_of(found) == {"a": "A_RoiSet.zip", "a1": None, "b": "b-roi.tif", "c": "outline.tif"}
    assert set(found.failures) == {"d", "e"}


def test_scans_in_sub_folders_find_their_own_regions_and_unlisted_ones_are_named(match):
    found = match("d1/s.tif d1/s.roi d1/t.tif d2/s.tif", ["d1/s.tif", "d2/s.tif"])
    assert regions_of(found) == {"d1_s": "s.roi", "d2_s": None}
    assert list(found.skipped) == ["d1/t.tif"]


def test_numbered_pictures_that_the_sheet_lists_are_not_also_a_stack(match, tmp_path):
    for number in (1, 2):
        io.write_tiff(tmp_path / "sham" / f"eye{number}.tif", np.ones((5, 5)), None)
    assert [entry.name for entry in match("", ["sham/eye1.tif", "sham/eye2.tif"]).scans] == ["eye1", "eye2"]


def test_a_folder_of_regions(match):
    found = match("m1.tif m2.tif rois/m1.tif rois/m10.zip", regions="rois")
    assert regions_of(found) == {"m1": "m1.tif", "m2": None}
    assert list(found.skipped) == ["rois/m10.zip"]
    with pytest.raises(InputError, match="None of the regions"):
        match("others/x.zip", regions="others")


def test_an_empty_folder_is_refused(match):
    with pytest.raises(InputError, match="no scans"):
        match("")
