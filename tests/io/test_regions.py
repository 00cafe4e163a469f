import numpy as np
import pytest
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite
from skimage.measure import points_in_poly

from napari_vangan import InputError
from napari_vangan.io import as_region, fill_between_slices, fill_outlines, read_region, write_tiff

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


def corners(z, right=24):
    """`box` as napari holds a rectangle on slice z."""
    return np.array([(z, 1.5, 3.5), (z, 1.5, right - 0.5), (z, 11.5, right - 0.5), (z, 11.5, 3.5)])


@pytest.mark.parametrize(
    ("rights", "expected"),
    [
        ({3: 24}, [24] * 12),
        ({1: 24, 6: 14, 9: 8}, [0, 24, 24, 24, 14, 14, 14, 14, 8, 8, 0, 0]),
    ],
)
def test_fiji_shapes_and_paint_follow_one_rule(tmp_path, rights, expected):
    shape = (12, *BOX.shape)
    region = np.array([BOX & (np.arange(30) < right) for right in expected])
    rois = [box(position=z + 1, right=right, name=f"{z + 1:04}-0007-0014") for z, right in rights.items()]
    roiwrite(tmp_path / "a.zip", rois)
    np.testing.assert_array_equal(read_region(tmp_path / "a.zip", shape), region)
    polygons = [corners(z, right) for z, right in rights.items()]
    np.testing.assert_array_equal(fill_outlines(polygons, shape), region)
    from_the_side = fill_outlines([polygon[:, [1, 2, 0]] for polygon in polygons], (*BOX.shape, 12))
    np.testing.assert_array_equal(from_the_side, region.transpose(1, 2, 0))
    painted = region & np.isin(np.arange(12), list(rights))[:, None, None]
    np.testing.assert_array_equal(fill_between_slices(painted), region)


def test_each_name_is_a_part_with_its_own_slices(tmp_path):
    rois = [
        box(position=1, name="tumour"),
        box(position=3, name="tumour-1"),
        box(position=2, name="healthy side", left=25, right=30),
    ]
    roiwrite(tmp_path / "a.zip", rois)
    region = as_region(tmp_path / "a.zip", SHAPE)
    areas = {name: mask.sum(axis=(1, 2)).tolist() for name, mask in region.masks.items()}
    assert areas == {"tumour": [200, 200, 200, 0, 0], "healthy side": [50] * 5}
    assert (region.union.sum(), region.source) == (850, "a.zip")


@pytest.mark.parametrize(
    ("second", "names"),
    [
        ({"position": 2}, ["spot"]),
        ({"position": 1}, ["spot 1", "spot 2"]),
        ({"position": 2, "left": 25, "right": 30}, ["spot 1", "spot 2"]),
    ],
)
def test_numbered_outlines_are_one_part_if_they_trace_one_body(tmp_path, second, names):
    roiwrite(tmp_path / "a.zip", [box(position=1, name="spot 1"), box(name="spot 2", **second)])
    assert list(as_region(tmp_path / "a.zip", SHAPE).masks) == names


def test_each_label_is_a_part(tmp_path):
    labels = (BOX * np.where(np.arange(30) < 9, 2, 7)).astype(np.uint8)
    write_tiff(tmp_path / "a.tif", labels, None)
    for given in (labels, tmp_path / "a.tif", {"label 2": labels == 2, "label 7": labels == 7}):
        sizes = {name: mask.sum() for name, mask in as_region(given, SHAPE).masks.items()}
        assert sizes == {"label 2": 250, "label 7": 750}


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (~BOX, "white all round"),
        (BOX * np.linspace(0, 1, 30), "whole number"),
        (np.arange(600).reshape(20, 30), "599 labels"),
    ],
)
def test_an_unclear_region_is_refused(tmp_path, image, message):
    write_tiff(tmp_path / "a.tif", image, None)
    with pytest.raises(InputError, match=message):
        as_region(tmp_path / "a.tif", SHAPE)


def test_a_fitted_spline_is_a_curve(tmp_path):
    angles = np.arange(6) * np.pi / 3
    roi = ImagejRoi.frompoints(50 + 40 * np.column_stack([np.cos(angles), np.sin(angles)]))
    roi.options |= ROI_OPTIONS.SPLINE_FIT
    assert drawn(tmp_path, roi, (100, 100)).sum() == pytest.approx(np.pi * 40**2, rel=0.01)
