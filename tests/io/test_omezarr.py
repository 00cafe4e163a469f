import numpy as np
import pytest
import zarr

from napari_vangan import InputError
from napari_vangan.io import ome_zarr, read, read_mask

STACK = np.random.default_rng(0).random((5, 70, 7), np.float32)


def write(path, array, voxel_size=None):
    with ome_zarr(path, array.shape, array.dtype, voxel_size) as out:
        out[...] = array
    return path


@pytest.mark.parametrize(("array", "voxel_size"), [(STACK, (4, 20, 12.5)), (STACK, None), (STACK[0], (1, 1))])
def test_round_trip_is_lazy(tmp_path, array, voxel_size):
    scan = read(write(tmp_path / "a_probability.ome.zarr", array, voxel_size))
    assert (scan.name, scan.voxel_size) == ("a_probability", voxel_size)
    assert not isinstance(scan.image(), np.ndarray)
    np.testing.assert_array_equal(scan.image(), array)


def test_a_failed_write_keeps_the_old_store_and_a_good_one_replaces_it(tmp_path):
    path = write(tmp_path / "a.zarr", STACK)
    with pytest.raises(KeyboardInterrupt), ome_zarr(path, STACK.shape, "f4", None) as out:
        out[0] = 9
        raise KeyboardInterrupt
    np.testing.assert_array_equal(read(path).data, STACK)
    write(path, STACK[:2] > 0.5)
    np.testing.assert_array_equal(read_mask(path).data, STACK[:2] > 0.5)
    assert list(tmp_path.iterdir()) == [path]


def test_version_five_with_channels_levels_and_units(tmp_path):
    def scale(*steps):
        return [{"type": "scale", "scale": steps}, {"type": "translation", "translation": [9] * 5}]

    axes = [{"name": "t", "type": "time"}, {"name": "stain", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    levels = [
        {"path": f"s{n}", "coordinateTransformations": scale(1, 1, 400, 100 * n, 100 * n)} for n in (1, 2)
    ]
    notes = {
        "multiscales": [
            {"axes": axes, "datasets": levels, "coordinateTransformations": scale(1, 1, 2, 1, 1)}
        ],
        "omero": {"channels": [{"label": "LF"}, {"label": "HF"}]},
    }
    group = zarr.create_group(tmp_path / "a.ome.zarr", attributes={"ome": notes})
    group.create_array("s1", data=np.stack([STACK, STACK])[None])
    scan = read(tmp_path / "a.ome.zarr", depth_axis=1)
    assert (scan.axes, scan.voxel_size) == ("CZYX", (0.1, 0.8, 0.1))
    assert not isinstance(scan.image(), np.ndarray)
    np.testing.assert_allclose(scan.image(), np.moveaxis(STACK, 1, 0), rtol=0.01)


def test_a_plain_array_is_uncalibrated(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=STACK)
    scan = read(tmp_path / "a.zarr")
    assert (scan.axes, scan.voxel_size) == ("ZYX", None)


@pytest.mark.parametrize("array", [STACK, np.random.default_rng(0).integers(0, 256, (5, 20, 7), np.uint8)])
def test_a_chunk_cut_short_is_an_input_error_when_reached(tmp_path, array):
    path = write(tmp_path / "a.zarr", array)
    chunk = path / "0/0/0/0"
    chunk.write_bytes(chunk.read_bytes()[:-5])
    with pytest.raises(InputError, match=r"a\.zarr"):
        np.asarray(read(path).data)


def test_a_claim_over_the_limit(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", shape=(100_000,) * 3, dtype="u1", chunks=(64,) * 3)
    with pytest.raises(InputError, match="limit of 256 GiB"):
        read(tmp_path / "a.zarr")
