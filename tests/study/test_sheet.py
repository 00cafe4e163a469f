import pytest
from openpyxl import Workbook

from napari_vangan import InputError
from napari_vangan.study.sheet import Row, read_sheet

ROWS = [Row("a.tif", "007", "Contrôle", (4.5, 20, 20)), Row("b é.tif", "NA", "ER+")]
CLEAN = "file,subject,group,voxel size (µm)\na.tif,007,Contrôle,4.5 20 20\nb é.tif,NA,ER+,\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
        return read_sheet(tmp_path / "sheet.csv")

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
        "file,scan,subject,group,z_um,y_um,x_um,dose\na.tif,1,007,Contrôle,4.5,20,20,3\nb é.tif,2,NA,ER+\n",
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
    assert read_sheet(tmp_path / "s.XLSX") == [Row("a.tif", "1", "x", 12.5), Row("b.tif", "2", "x")]


def test_a_group_typed_in_another_case_is_the_same_group(read):
    assert {row.group for row in read("file,subject,group\na,1,Control\nb,2,control \n")} == {"Control"}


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
        ("file,subject,group,voxel z\na.tif,1,x,4\n", "incomplete"),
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
