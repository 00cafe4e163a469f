import numpy as np
import pytest
from roifile import ROI_TYPE, ImagejRoi, roiwrite
from skimage.measure import points_in_poly

from napari_vangan import InputError
from napari_vangan.io import read_region, write_tiff

SHAPE = (5, 20, 30)
BOX = np.zeros(SHAPE[1:], bool)
BOX[2:12, 4:24] = True


def box(kind=ROI_TYPE.RECT, **fields):
    return ImagejRoi(roitype=kind, **{"top": 2, "bottom": 12, "left": 4, "right": 24, **fields})


def drawn(folder, roi, shape=SHAPE[1:], **options):
    roi.tofile(folder / "a.ROI")
    return read_region(folder / "a.ROI", shape, **options)


def test_one_outline_runs_through_every_slice(tmp_path):
    np.testing.assert_array_equal(drawn(tmp_path, box(position=3), SHAPE), [BOX] * 5)


def test_an_oval(tmp_path):
    y, x = np.indices(SHAPE[1:]) + 0.5
    np.testing.assert_array_equal(
        drawn(tmp_path, box(ROI_TYPE.OVAL)), np.hypot((y - 7) / 5, (x - 14) / 10) < 1
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_polygon_that_leaves_the_image(tmp_path, seed):
    points = np.random.default_rng(seed).uniform(-5, 35, (9, 2)).astype(np.float32)
    centres = np.indices(SHAPE[1:]).reshape(2, -1)[::-1].T + 0.5
    expected = points_in_poly(centres, points).reshape(SHAPE[1:])
    np.testing.assert_array_equal(drawn(tmp_path, ImagejRoi.frompoints(points)), expected)


def test_a_composite_outline_keeps_its_hole(tmp_path):
    def ring(left, top, right, bottom):
        return [0, left, top, 1, right, top, 1, right, bottom, 1, left, bottom, 4]

    path = np.array(ring(4, 2, 24, 12) + ring(6, 4, 8, 7), np.float32)
    expected = BOX.copy()
    expected[4:7, 6:8] = False
    np.testing.assert_array_equal(
        drawn(tmp_path, box(multi_coordinates=path, shape_roi_size=len(path))), expected
    )


def test_outlines_are_on_slices_numbered_from_one(tmp_path):
    narrow = {"right": 14}
    rois = [
        box(position=2, name="0002-0007-0014"),
        box(z_position=3, c_position=1, name="0007-0009", **narrow),
    ]
    roiwrite(tmp_path / "RoiSet.zip", [*rois, box(name="0005-0007-0014")])
    half = BOX & (np.arange(30) < 14)
    np.testing.assert_array_equal(
        read_region(tmp_path / "RoiSet.zip", (6, 20, 30)), [BOX & False, BOX, half, half, BOX, BOX & False]
    )
    with pytest.raises(InputError, match="slice 5, but the scan has 4"):
        read_region(tmp_path / "RoiSet.zip", (4, 20, 30))


@pytest.mark.parametrize("depth_axis", [0, 1, 2])
def test_regions_move_with_the_depth_axis(tmp_path, depth_axis):
    stored = np.array([BOX & False, BOX, BOX, BOX & False, BOX & False])
    expected = np.moveaxis(stored, depth_axis, 0)
    roiwrite(tmp_path / "a.zip", [box(position=2, name="a"), box(position=3, name="a-1")])
    write_tiff(tmp_path / "stored.tif", stored, None)
    write_tiff(tmp_path / "on a result.tif", expected, None)
    for name in ("a.zip", "stored.tif", "on a result.tif"):
        np.testing.assert_array_equal(
            read_region(tmp_path / name, expected.shape, depth_axis=depth_axis), expected
        )


def test_a_flat_mask_runs_through_every_slice_and_must_fit(tmp_path):
    write_tiff(tmp_path / "a.tif", BOX, None)
    np.testing.assert_array_equal(read_region(tmp_path / "a.tif", SHAPE), [BOX] * 5)
    with pytest.raises(InputError, match="20×30 but the scan is 5×20×31"):
        read_region(tmp_path / "a.tif", (5, 20, 31))


@pytest.mark.parametrize(
    ("roi", "message"), [(box(ROI_TYPE.LINE), "not an area"), (box(left=40, right=50), "none")]
)
def test_outlines_that_enclose_nothing(tmp_path, roi, message):
    with pytest.raises(InputError, match=message):
        drawn(tmp_path, roi)
