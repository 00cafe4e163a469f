import struct
import subprocess
import sys

import numpy as np
import psutil
import pytest
import tifffile
from PIL import Image

from napari_vangan import InputError
from napari_vangan.io import read

STACK = np.random.default_rng(0).integers(1, 100, (5, 6, 7)).astype(np.uint8)


def imagej(path, stack, unit="um", spacing=4, size=2, **options):
    metadata = {"axes": "ZYX", "unit": unit, "spacing": spacing}
    tifffile.imwrite(path, stack, imagej=True, resolution=(1 / size,) * 2, metadata=metadata, **options)


def ome(path, stack, axes="ZYX", **metadata):
    tifffile.imwrite(path, stack, ome=True, photometric="minisblack", metadata={"axes": axes, **metadata})


def by_page(path, stack, **options):
    for plane in stack:
        tifffile.imwrite(path, plane, append=True, **options)


def by_pillow(path, stack):
    first, *rest = map(Image.fromarray, stack)
    first.save(path, save_all=True, append_images=rest, compression="tiff_lzw", dpi=(72, 72))


def plain(**options):
    return lambda path, stack: tifffile.imwrite(path, stack, photometric="minisblack", **options)


WRITERS = {
    "imagej": imagej,
    "imagej big-endian": lambda path, stack: imagej(path, stack, byteorder=">"),
    "imagej compressed": lambda path, stack: imagej(path, stack, compression="zlib"),
    "imagej with one page entry": lambda path, stack: imagej(path, stack, truncate=True),
    "ome": lambda path, stack: ome(path, stack, PhysicalSizeX=2, PhysicalSizeY=2, PhysicalSizeZ=4),
    "python": plain(),
    "bigtiff": plain(bigtiff=True, byteorder=">", metadata=None),
    "tiled": plain(tile=(16, 16), compression="zstd"),
    "page by page": by_page,
    "page by page, as MATLAB does": lambda path, stack: by_page(
        path, stack, metadata=None, software="MATLAB", compression="packbits"
    ),
    "pillow": by_pillow,
}


@pytest.fixture(autouse=True)
def small_files_can_be_lazy(monkeypatch):
    monkeypatch.setattr("napari_vangan.io.formats.tiff.SMALL_BYTES", 0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Souris é 1.2.TIF"


@pytest.mark.parametrize(
    ("name", "axes", "shape", "voxel_size"),
    [
        ("tiff/xyz_16bit__spots.tif", "ZYX", (17, 88, 89), (0.4, 0.0941, 0.0941)),
        ("tiff/xyzc_16bit__spots.tif", "CZYX", (2, 17, 88, 89), (0.4, 0.0941, 0.0941)),
        ("tiff/xyz_8bit__nuclei_autothresh.tif", "ZYX", (37, 118, 132), (4, 0.829, 0.829)),
        ("tiff/xyz_8bit__nucleus.tif", "ZYX", (7, 207, 207), None),
        ("tiff/xyz_8bit__mitotic_plate_badZcalibrated.tif", "ZYX", (6, 263, 263), None),
        ("tiff/4D-series.ome.tif", "TZYX", (7, 5, 167, 439), None),
        ("tiff/shapes_lzw_12bps.tif", "YXS", (72, 128, 3), None),
        ("two_photon/burgess2014_tgMouse.tif", "ZYX", (15, 512, 512), None),
        ("pact/human_vessel.tif", "ZYX", (10, 240, 240), None),
    ],
)
def test_files_from_other_software(data, name, axes, shape, voxel_size):
    scan = read(data / name)
    assert (scan.axes, scan.data.shape) == (axes, shape)
    assert scan.voxel_size == (voxel_size and pytest.approx(voxel_size, rel=1e-3))


def test_a_missing_z_spacing_keeps_the_lateral_size(data):
    scan = read(data / "tiff/xyz_8bit__mitotic_plate_badZcalibrated.tif")
    assert scan.known_sizes == (None, pytest.approx(0.0852, rel=1e-3), pytest.approx(0.0852, rel=1e-3))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("slices", [3, 4, 5])
@pytest.mark.parametrize("writer", WRITERS)
def test_every_writer_gives_the_same_stack(path, writer, slices, lazy):
    WRITERS[writer](path, STACK[:slices])
    scan = read(path, lazy=lazy)
    assert (scan.axes, scan.name, scan.sources) == ("ZYX", "Souris é 1.2", (path,))
    assert scan.voxel_size == ((4, 2, 2) if writer.startswith(("imagej", "ome")) else None)
    np.testing.assert_array_equal(scan.image(), STACK[:slices])


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_cut_at_any_byte_is_never_read_as_less(path, writer):
    WRITERS[writer](path, STACK[:3])
    whole, voxel_size = path.read_bytes(), read(path).voxel_size
    refused = 0
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        try:
            scan = read(path)
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
        else:  # only padding was lost
            assert scan.voxel_size == voxel_size
            np.testing.assert_array_equal(scan.data, STACK[:3])
    assert refused > 0.85 * len(whole)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i2", "u4", "i8", "f2", "f4", "f8"])
def test_any_number_type_in_native_byte_order(path, dtype):
    stack = (STACK % 3).astype(dtype)
    plain(byteorder=">")(path, stack)
    assert read(path).data.dtype == np.dtype(dtype)
    np.testing.assert_array_equal(read(path).data, stack)


@pytest.mark.parametrize("slices", [3, 4])
@pytest.mark.parametrize("metadata", [{}, None])
def test_slices_that_python_saved_as_colour_planes(path, slices, metadata):
    tifffile.imwrite(path, STACK[:slices], photometric="rgb", planarconfig="separate", metadata=metadata)
    np.testing.assert_array_equal(read(path).image(), STACK[:slices])


def test_slices_that_python_saved_as_imagej_channels(path):
    tifffile.imwrite(path, np.tile(STACK, (2, 1, 1)), imagej=True)
    assert read(path).axes == "ZYX"


def test_colour_planes_from_other_software_are_colour(path):
    tifffile.imwrite(
        path, STACK[:3], photometric="rgb", planarconfig="separate", software="GIMP", metadata=None
    )
    np.testing.assert_array_equal(read(path).image(), np.moveaxis(STACK[:3], 0, -1))


def test_transparency_is_dropped(path):
    rgba = np.moveaxis(STACK[:4], 0, -1)
    Image.fromarray(rgba).save(path)
    np.testing.assert_array_equal(read(path).image(), rgba[..., :3])


@pytest.mark.parametrize(
    ("unit", "microns"),
    [("nm", 0.002), ("mm", 2000), ("Microns", 2), ("\\u00B5m", 2), ("pixel", None), ("inch", None)],
)
def test_imagej_units(path, unit, microns):
    imagej(path, STACK, unit, spacing=2)
    assert read(path).known_sizes == (microns,) * 3


def test_each_axis_may_have_its_own_unit(path):
    metadata = {"axes": "ZYX", "unit": "um", "zunit": "nm", "spacing": 500}
    tifffile.imwrite(path, STACK, imagej=True, resolution=(1 / 2, 1 / 3), metadata=metadata)
    assert read(path).voxel_size == (0.5, 3, 2)
    ome(path, STACK, PhysicalSizeX=2, PhysicalSizeY=3, PhysicalSizeZ=500, PhysicalSizeZUnit="nm")
    assert read(path).voxel_size == (0.5, 3, 2)


@pytest.mark.parametrize(
    ("per_unit", "unit", "microns"),
    [(72, "inch", None), (28.35, "centimeter", None), (1, "centimeter", None), (500, "centimeter", 20)],
)
def test_print_resolution_is_not_a_pixel_size(path, per_unit, unit, microns):
    tifffile.imwrite(path, STACK[0], resolution=(per_unit, per_unit), resolutionunit=unit)
    assert read(path).known_sizes == (microns, microns)


def test_an_odd_page_is_named_and_a_thumbnail_ignored(path):
    by_page(path, STACK, metadata=None)
    tifffile.imwrite(path, STACK[0, :3, :3], append=True, metadata=None, subfiletype=1)
    np.testing.assert_array_equal(read(path).data, STACK)
    tifffile.imwrite(path, STACK[0, :4], append=True, metadata=None)
    with pytest.raises(InputError, match=r"Page 6 .* 4×7"):
        read(path)


def test_pages_compressed_in_different_ways_keep_their_order(path):
    for index, plane in enumerate(STACK):
        by_page(path, [plane], metadata=None, compression="zlib" if index % 2 else None)
    np.testing.assert_array_equal(read(path).data, STACK)


def test_several_images_are_not_merged(path):
    with tifffile.TiffWriter(path, ome=True) as writer:
        writer.write(STACK)
        writer.write(STACK)
    with pytest.raises(InputError, match="2 images"):
        read(path)


@pytest.mark.parametrize("writer", ["imagej compressed", "ome", "tiled"])
def test_a_writer_that_stopped_between_pages(path, writer):
    WRITERS[writer](path, STACK)
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages[2].aspage()
        link = page.offset + 2 + 12 * len(page.tags)
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, link, 0)
    path.write_bytes(content)
    with pytest.raises(InputError, match="cut short"):
        read(path)


@pytest.mark.parametrize(("side", "message"), [(2_000_000, "limit"), (20_000, "cut short")])
def test_a_header_that_claims_too_much(path, side, message):
    tifffile.imwrite(path, STACK[0], metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages.first.tags[tag].overwrite(side)
    with pytest.raises(InputError, match=message):
        read(path)


def test_a_tile_that_claims_too_much(path):
    tifffile.imwrite(path, STACK[0], tile=(16, 16), compression="zstd", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags["TileWidth"].overwrite(2**30)
    with pytest.raises(InputError, match="over the limit"):
        read(path)


def test_lazy_reading_leaves_the_pixels_on_disk(tmp_path):
    imagej(tmp_path / "raw.tif", STACK.astype("f4"), byteorder=">")
    imagej(tmp_path / "packed.tif", STACK, compression="zlib")
    mapped = read(tmp_path / "raw.tif", lazy=True, depth_axis=2).image()
    assert isinstance(mapped, np.memmap)
    np.testing.assert_array_equal(mapped, np.moveaxis(STACK, 2, 0))
    assert not isinstance(read(tmp_path / "packed.tif", lazy=True).image(), np.ndarray)


def test_a_large_file_does_not_stay_in_memory_once_read(path, monkeypatch):
    monkeypatch.setattr("napari_vangan.io.formats._lazy.MAPPED_BYTES", 1000)
    stack = np.arange(40 * 500 * 500, dtype="f4").reshape(40, 500, 500)
    imagej(path, stack, byteorder=">")
    image, process = read(path, lazy=True).image(), psutil.Process()
    np.testing.assert_array_equal(image[3:30:2, 200:300, 7], stack[3:30:2, 200:300, 7])
    before = process.memory_info().rss
    assert all(np.asarray(image[z]).max() == stack[z].max() for z in range(40))
    assert process.memory_info().rss - before < stack.nbytes / 2


@pytest.mark.parametrize(
    ("stated", "positions", "unit", "step", "note"),
    [
        (1, [0, 0.5, 1, 1.5, 2], "µm", 0.5, ""),
        (None, [9, 8.998, 8.996, 8.994, 8.992], "mm", 2, ""),
        (0.5, [0, 0.52, 1, 1.49, 2.01], "µm", 0.5, ""),
        (4, [7] * 5, "µm", 4, ""),
        (4, [0, 4e-6, 8e-6, 12e-6, 16e-6], "reference frame", 4, ""),
        (4, [0, 2, 4, 6, 8], "µm", None, "4 µm, but its planes are 2 µm apart"),
        (1, [0, 2, 4, 6, 8], "reference frame", None, "2 units apart"),
        (2, [0, 2, 4, 8, 10], "µm", None, "not evenly spaced"),
    ],
)
def test_an_ome_z_step_is_checked_against_the_planes(path, stated, positions, unit, step, note):
    sizes = {"PhysicalSizeX": 3, "PhysicalSizeY": 3} | ({"PhysicalSizeZ": stated} if stated else {})
    ome(path, STACK, Plane={"PositionZ": positions, "PositionZUnit": [unit] * 5}, **sizes)
    scan = read(path)
    assert scan.known_sizes == (step, 3, 3)
    assert note in scan.size_note and bool(note) == bool(scan.size_note)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_a_valid_file_too_large_for_memory_is_not_called_damaged(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", shape=(100, 3000, 3000), dtype="u1")  # sparse, so it takes no disk
    code = """
import resource, sys, psutil, tifffile
from napari_vangan import InputError, read
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**28,) * 2)
for lazy in (False, True):
    try:
        read(sys.argv[1], lazy=lazy)
    except InputError as error:
        print(error)
"""
    trial = subprocess.run([sys.executable, "-c", code, tmp_path / "a.tif"], capture_output=True, text=True)
    assert trial.stdout.count("too large for this computer's free memory") == 2, trial
