from fnmatch import fnmatch

import npe2
import numpy as np
import pytest
import tifffile
from napari.layers import Layer

from napari_vangan import InputError, io
from napari_vangan.plugin import layers, placement, reader


def opened(path):
    return [Layer.create(*each) for each in reader.get_reader(str(path))(str(path))]


@pytest.mark.parametrize("shape", [(3, 20, 30), (10, 20, 3), (20, 30)])
def test_a_tiff_opens_with_its_voxel_size(tmp_path, shape):
    data, size = np.random.default_rng(0).random(shape, np.float32), (4.0, 20.0, 25.0)[-len(shape) :]
    io.write_tiff(tmp_path / "souris é.TIF", data, size)
    (layer,) = opened(tmp_path / "souris é.TIF")
    assert (layer.name, layer.rgb, tuple(layer.scale)) == ("souris é", False, size)
    assert {str(unit) for unit in layer.units} == {"micrometer"}
    assert type(layer.data) is np.ndarray
    assert np.array_equal(layer.data, data)


def test_napari_offers_our_reader_for_every_format():
    (contribution,) = npe2.PluginManifest.from_distribution("napari-vangan").contributions.readers
    for suffix in io.SUFFIXES:
        assert any(fnmatch(f"scan{suffix}", pattern) for pattern in contribution.filename_patterns)


def test_channels_are_layers_and_time_is_a_slider(tmp_path):
    data = np.random.default_rng(0).integers(0, 99, (2, 5, 3, 8, 9), np.uint16)
    tifffile.imwrite(tmp_path / "film.tif", data, imagej=True, metadata={"axes": "TZCYX"})
    channels = opened(tmp_path / "film.tif")
    assert [layer.data.shape for layer in channels] == [(2, 5, 8, 9)] * 3
    assert np.array_equal(channels[1].data, data[:, :, 1])
    assert placement.voxel_size(channels[0]) is None


def test_a_film_of_pictures_is_not_a_stack(tmp_path):
    tifffile.imwrite(
        tmp_path / "film.tif", np.ones((5, 8, 9), np.uint8), imagej=True, metadata={"axes": "TYX"}
    )
    assert placement.spatial_shape(opened(tmp_path / "film.tif")[0]) == (8, 9)


def test_ome_zarr_stays_on_disk(tmp_path, tubes):
    with io.ome_zarr(tmp_path / "big.ome.zarr", tubes.shape, tubes.dtype, (4, 20, 20)) as array:
        array[...] = tubes
    (layer,) = opened(tmp_path / "big.ome.zarr")
    assert not isinstance(layer.data, np.ndarray)
    assert placement.voxel_size(layer) == (4, 20, 20)


@pytest.mark.parametrize("fill", [0, -3, 1e30, np.nan])
def test_a_blank_scan_opens(tmp_path, fill):
    io.write_tiff(tmp_path / "blank.tif", np.full((4, 8, 9), fill, np.float32), None)
    low, high = opened(tmp_path / "blank.tif")[0].contrast_limits
    assert low < high


def test_a_bad_file_is_refused_by_name(tmp_path):
    (tmp_path / "notes.tif").write_text("not an image")
    with pytest.raises(InputError, match=r"notes\.tif"):
        opened(tmp_path / "notes.tif")


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({}, None),
        ({"units": "um"}, (1, 1, 1)),
        ({"scale": (4, 20, -20)}, (4, 20, 20)),
        ({"scale": (400, 0.02, 20), "units": ("nm", "mm", "um")}, (0.4, 20, 20)),
        ({"scale": (2, 2, 2), "units": "s"}, None),
        ({"affine": np.diag([4, 20, 20, 1]), "units": "um", "rotate": 30}, (4, 20, 20)),
    ],
)
def test_a_layers_voxel_size(options, size):
    layer = Layer.create(np.zeros((5, 6, 7)), options, "image")
    assert placement.voxel_size(layer) == size
    placement.calibrate(layer, (3, 12, 12))
    assert placement.voxel_size(layer) == (3, 12, 12)


@pytest.mark.parametrize("slices", [4, 7, 14, 30, 99])
def test_the_last_slice_can_be_reached(viewer, slices):
    for step in (650.00015, 0.7, 3.3, *np.random.default_rng(slices).uniform(0.1, 900, 12).round(5)):
        viewer.layers.clear()
        scan = io.Scan(np.zeros((slices, 5, 5), np.uint8), "ZYX", (step, 20, 20))
        layer = layers.add_scan(viewer, layers.scan_layers(scan, "scan"))
        assert viewer.dims.nsteps[0] == slices
        assert placement.voxel_size(layer) == (step, 20, 20)


@pytest.mark.parametrize("kind", ["image", "labels"])
def test_file_save_keeps_the_voxel_size(viewer, tmp_path, kind):
    npe2.PluginManager.instance().discover()
    data = np.random.default_rng(0).integers(0, 300, (5, 8, 9))
    getattr(viewer, f"add_{kind}")(data, scale=(0.004, 0.02, 0.025), units="mm")
    viewer.layers.save(str(tmp_path / "saved.tif"), selected=True, plugin="napari-vangan")
    saved = io.read(tmp_path / "saved.tif")
    assert np.array_equal(saved.data, data)
    assert saved.voxel_size == pytest.approx((4, 20, 25))
