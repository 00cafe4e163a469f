import errno
import io

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from napari_vangan import InputError
from napari_vangan.io import atomic, read, write_csv, write_text, write_tiff

STACK = np.random.default_rng(0).random((3, 6, 7), np.float32)


@given(st.tuples(*[st.floats(0.01, 5000)] * 3))
def test_the_voxel_size_survives(tmp_path_factory, voxel_size):
    path = tmp_path_factory.getbasetemp() / "sizes.tif"
    write_tiff(path, STACK, voxel_size)
    assert read(path).voxel_size == pytest.approx(voxel_size, rel=1e-8)


@pytest.mark.parametrize("voxel_size", [None, (1, 1, 1), (4, 20, 12), (0.4, 0.0941, 0.0941)])
@pytest.mark.parametrize(
    ("array", "saved"),
    [
        (STACK, STACK),
        (STACK.astype(float).T, STACK.T),
        (STACK > 0.5, (STACK > 0.5) * np.uint8(255)),
        (da.from_array(STACK, chunks=2), STACK),
        (STACK[0], STACK[0]),
        (STACK[..., :3] > 0.5, (STACK[..., :3] > 0.5) * np.uint8(255)),
    ],
)
def test_round_trip(tmp_path, array, saved, voxel_size):
    voxel_size = voxel_size and voxel_size[-array.ndim :]
    write_tiff(tmp_path / "new" / "é.tif", array, voxel_size)
    scan = read(tmp_path / "new" / "é.tif")
    assert (scan.axes, scan.voxel_size) == ("ZYX"[-array.ndim :], voxel_size)
    np.testing.assert_array_equal(scan.data, saved, strict=True)


def test_what_fiji_reads(tmp_path):
    write_tiff(tmp_path / "a.tif", STACK, (4, 20, 12.5))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        notes, tags = tiff.imagej_metadata, tiff.pages.first.tags
        assert (notes["slices"], notes["spacing"], notes["unit"]) == (3, 4, "micron")
        assert (tags["XResolution"].value, tags["YResolution"].value) == ((2, 25), (1, 20))
    write_tiff(tmp_path / "a.tif", STACK, None)
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert not {"unit", "spacing"} & tiff.imagej_metadata.keys()


def test_a_colour_picture(tmp_path):
    rgb = (np.moveaxis(STACK, 0, -1) * 255).astype(np.uint8)
    write_tiff(tmp_path / "a.tif", rgb, (2, 3), rgb=True)
    assert read(tmp_path / "a.tif").voxel_size == (2, 3)
    np.testing.assert_array_equal(read(tmp_path / "a.tif").data, rgb)


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", " @x", "-a", "a;+1", 'µ, "é"\r\nb', "m-1"]
    write_csv(tmp_path / "a.csv", pd.DataFrame({"=name": names, "n": -1.5, "mixed": [-2, "+x"] * 3}))
    content = (tmp_path / "a.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    table = pd.read_csv(io.BytesIO(content))
    assert list(table["'=name"]) == ["'=1+1", "' @x", "'-a", "a;'+1", names[4], "m-1"]
    assert list(table["n"]) == [-1.5] * 6 and list(table["mixed"][:2]) == ["-2", "'+x"]


def test_plain_and_empty_tables(tmp_path):
    write_csv(tmp_path / "a.csv", pd.DataFrame({"loops": pd.array([3, None], "Int64"), "name": ["a", None]}))
    assert (tmp_path / "a.csv").read_bytes() == b"loops,name\r\n3,a\r\n,\r\n"
    write_csv(tmp_path / "a.csv", pd.DataFrame(columns=["a", "b"]))
    assert (tmp_path / "a.csv").read_bytes() == b"a,b\r\n"


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_file_alone(tmp_path, fault, raised):
    path = tmp_path / "a.txt"
    write_text(path, "old µ")
    with pytest.raises(raised), atomic(path) as partial:
        partial.write_text("half")
        raise fault
    assert list(tmp_path.iterdir()) == [path] and path.read_text("utf-8") == "old µ"


def test_a_place_that_cannot_be_written(tmp_path):
    write_text(tmp_path / "file", "")
    with pytest.raises(InputError, match="Cannot write"):
        write_tiff(tmp_path / "file" / "a.tif", STACK, None)
