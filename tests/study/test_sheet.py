import pytest
from openpyxl import Workbook

from napari_vangan import InputError
from napari_vangan.study.labels import in_time_order
from napari_vangan.study.sheet import Row, headings_in, read_sheet

ROWS = [Row("a.tif", "007", "Contrôle", (4.5, 20, 20)), Row("b é.tif", "NA", "ER+")]
CLEAN = "file,subject,group,voxel size (µm)\na.tif,007,Contrôle,4.5 20 20\nb é.tif,NA,ER+,\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
        return read_sheet(tmp_path / "sheet.csv", **options).rows

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_excels_encodings(read, encoding):
    assert read(CLEAN, encoding) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace("4.5", "4,5"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,,,,\n"),
        "Tumours; spring, 2026\n\n" + CLEAN + "\nChecked on Monday.\n",
        CLEAN.replace("file,subject,group", "File Name,Animal ID, GROUP "),
        CLEAN + "A.TIF,007,contrôle ,4.5x20x20\n",
        'group,file,subject,Voxel X,Voxel Y,Voxel Z\nContrôle,a.tif,007,20,20,"4,5"\nER+,b é.tif,NA\n',
        "file,subject,group,voxel_xy_mm,dz\na.tif,007,Contrôle,0.02,4.5\nb é.tif,NA,ER+,,\n",
        'file,subject,group,"Voxel size (x, y, z)"\na.tif,007,Contrôle,20x20x4.5\nb é.tif,NA,ER+,-\n',
        "file,subject,group,voxel size,ROI\na.tif,007,Contrôle,4.5 20 20,NA\nb é.tif,NA,ER+,#N/A,none\n",
        "file,scan,subject,group,dz,dy,dx,dose\na.tif,1,007,Contrôle,4.5,20,20,3\nb é.tif,2,NA,ER+\n",
        CLEAN.replace("file,subject,group", "File name,Animal #,Treatment group"),
        CLEAN.replace("file,subject,group", "Image file,Patient no.,Experimental group"),
    ],
)
def test_sheets_as_people_save_them(read, text):
    assert read(text) == ROWS


def test_a_workbook_with_a_title_merged_cells_and_another_tab(tmp_path):
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (
        ["My study"],
        [],
        ["File", "Subject", "Group", "Voxel size"],
        ["a.tif", 1, "x", 12.5],
        ["b.tif", 2.0],
    ):
        sheet.append([None, *row])
    sheet.merge_cells("D4:D5")
    sheet.merge_cells("H1:J2")
    sheet["XFD100000"].number_format = "0.00"  # an empty cell that makes the sheet 1.6 billion cells large
    book.save(tmp_path / "s.XLSX")
    assert read_sheet(tmp_path / "s.XLSX").rows == [Row("a.tif", "1", "x", 12.5), Row("b.tif", "2", "x")]


def table(headings, *rows):
    """A sheet with a file column put in front."""
    return "\n".join([f"file,{headings}", *(f"s{number}.tif,{row}" for number, row in enumerate(rows))])


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("Control", "control ", True),
        ("WT", "wt", True),
        ("Group 1", "group01", True),
        ("Ob/ob", "ob/ob", False),
        ("Lepr Db/db", "Lepr db/db", False),
        ("Aa", "aa", False),
        ("0.1 mg", "0.01 mg", False),
        ("ER+", "ER-", False),
    ],
)
def test_which_spellings_are_one_group(read, a, b, same):
    assert [row.group for row in read(table("mouse,group", f"1,{a}", f"2,{b}"))] == [a, a if same else b]


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [("1", "01", True), ("m1", "M_001", True), ("1", "10", False), ("1-11", "11-1", False)],
)
def test_which_spellings_are_one_subject(read, a, b, same):
    assert [row.subject for row in read(table("mouse,group", f"{a},x", f"{b},x"))] == [a, a if same else b]


@pytest.mark.parametrize(
    "heading", ["day", "Time point", "Week", "visit no", "Time (h)", "Days post injection"]
)
def test_a_time_column(read, heading):
    assert [row.time for row in read(table(f"mouse,group,{heading}", "1,x,0", "1,x,14"))] == ["0", "14"]


def test_the_time_of_day_is_no_time_point(read):
    rows = read(table("mouse,group,time,day", "1,x,10:32,D7", "1,x,9:05,day 7", "1,x,9:40,8"))
    assert [row.time for row in rows] == ["D7", "D7", "8"]


@pytest.mark.parametrize(
    "times",
    [
        ["-1", "0", "2", "14"],
        ["baseline", "day 2", "day 10", "end"],
        ["pre", "post"],
        ["6 h", "3 days", "1 week", "1 month"],
        ["2026-01-30", "2026-02-01"],
    ],
)
def test_times_are_put_in_order(times):
    assert in_time_order(reversed(times)) == times


def test_a_sheet_with_times_needs_no_group_unless_a_column_could_be_one(read):
    visits = [f"{mouse},{day},{'ab'[mouse // 2]}" for mouse in range(4) for day in (0, 7)]
    with pytest.raises(InputError, match="'Arm' may be the group"):
        read(table("mouse,day,Arm", *visits))
    assert {row.group for row in read(table("mouse,day,Arm", *visits), columns={"arm": "ignore"})} == {
        "All subjects"
    }


def test_a_second_factor(read):
    rows = read(table("mouse,genotype,treatment", "1,WT,", "2,WT,drug", "3,KO,Drug"))
    assert [row.levels for row in rows] == [("WT", "none"), ("WT", "drug"), ("KO", "drug")]
    assert rows[2].group == "KO, drug"


def test_a_column_that_restates_the_group_is_no_factor(read):
    assert [row.group for row in read(table("mouse,group,treatment", "1,A,sham", "2,B,drug"))] == ["A", "B"]


def test_an_ear_mark_in_two_cages_is_two_mice_but_a_mouse_may_change_cage(read):
    rows = read(table("cage,mouse,group", "A,L1,x", "B,L1,x", "B,L1,x"))
    assert [row.subject for row in rows] == ["A/L1", "B/L1", "B/L1"]
    assert {row.subject for row in read(table("cage,mouse,group,day", "A,m1,x,0", "B,m1,x,7"))} == {"m1"}


@pytest.mark.parametrize(
    ("headings", "cells", "size"),
    [
        ("X,Y,Z,Pixel dimensions,Pixel dwell time", "12.5,10,8,256 x 256 x 26,4", None),
        ("x (µm),y (µm),z (µm),Pixels,Voxels,Voxel count,Voxel volume", "1,2,3,256,9,9,9", None),
        ("pixel size (µm)", "1.59", (None, 1.59, 1.59)),
        ("pixel size", "5 1.59 1.59", (5, 1.59, 1.59)),
        ("pixel size (µm/px),z step (µm)", "1.59,5", (5, 1.59, 1.59)),
        ("Pixel width,Pixel height,Voxel depth", "1,2,5", (5, 2, 1)),
        ("Pixel spacing (mm),Slice thickness (mm)", "0.7,1", (1000, 700, 700)),
        ("voxel size,unit", "0.02,mm", 20),
        ("voxel size,dose,unit", "20,3,mg/kg", 20),
        ("voxel z", "4", (4, None, None)),
    ],
)
def test_which_columns_are_the_voxel_size(read, headings, cells, size):
    assert read(table(f"mouse,group,{headings}", f"1,x,{cells}"))[0].voxel_size == size


def test_a_region_column_holds_files_not_body_sites(read):
    sheet = table("mouse,group,Region", "1,x,ear")
    assert (read(sheet)[0].region, read(sheet, region_names=["Ear"])[0].region) == (None, "ear")
    assert read(sheet.replace("ear", "gone.zip"))[0].region == "gone.zip"


def test_the_user_assigns_and_unassigns_columns(read, tmp_path):
    sheet = "Notes\nDatei,Tier,Gruppe,day,Auflösung (mm)\na.tif,1,x,3,0.02\n"
    with pytest.raises(InputError, match="no column is the file"):
        read(sheet)
    headings = headings_in(tmp_path / "sheet.csv")
    columns = dict(zip(headings, ["file", "subject", "group", "ignore", "voxel_size"], strict=True))
    assert read(sheet, columns=columns) == [Row("a.tif", "1", "x", 20)]
    with pytest.raises(InputError, match="no column is headed 'Tag'"):
        read(sheet, columns=columns | {"Tag": "time"})
    with pytest.raises(InputError, match="cannot be 'dose'"):
        read(sheet, columns=columns | {"day": "dose"})


def test_what_was_merged_or_averaged_is_said(tmp_path):
    (tmp_path / "s.csv").write_text(table("mouse,group,site,weight", "1,x,ear,20", "01,x,back,20"))
    assert read_sheet(tmp_path / "s.csv").notes == [
        "Read as the same: 01 as 1.",
        "A subject's scans are averaged although they differ in site.",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of headings"),
        ("file,group\na.tif,x\n", "file, subject and group"),
        ("file,subject,group\n", "no scans"),
        ("file,subject,group\na.tif,1,x\nb.tif,2,\n", "row 3: the group is empty"),
        ("file,subject,group\na.tif,1,x\nb.tif\n", "row 3: the subject is empty"),
        ("file,subject,group\na.tif,1,x\na.tif,1,y\n", "listed twice"),
        ("file,subject,group,group\na.tif,1,x,y\n", "two columns"),
        ("file,subject,group,voxel size\na.tif,1,x,12,5\n", "more cells than headings"),
        ("file,subject,group,voxel size\na.tif,1,x,big\n", "row 2.*'big'"),
        ("file,subject,group,day\na.tif,1,x,0\nb.tif,1,x,\n", "row 3: the time is empty"),
        ("file,subject,group,day,visit\na.tif,1,x,0,1\nb.tif,2,x,1,1\n", "could be the time"),
        ("file,subject,group,voxel size (µm),unit\na.tif,1,x,4,mm\n", "does not fit"),
        ("file,subject,group,voxel size (cm)\na.tif,1,x,4\n", "unclear"),
    ],
)
def test_what_is_unclear_is_refused_with_its_row(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["s.xlsx", "s.xls", "s.csv"])
def test_a_missing_or_damaged_sheet_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="Cannot open"):
        read_sheet(tmp_path / name)
    (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=name):
        read_sheet(tmp_path / name)
