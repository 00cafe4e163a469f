import subprocess
import sys

import dask.array
import numpy as np
import pytest
import torch
from scipy import ndimage

import napari_vangan as vg
from napari_vangan.inference import devices, paper
from napari_vangan.pipeline.scores import f1
from napari_vangan.progress import finish

GPUS = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}


def test_the_bundled_model_finds_the_vessels(sample, probabilities):
    assert probabilities.dtype == np.float32
    assert 0 <= probabilities.min() <= probabilities.max() <= 1
    assert f1(probabilities > 0.5, sample.mask) > 0.9


def with_values(scan, value):
    return np.where(np.random.default_rng(0).random(scan.shape) < 1e-4, value, scan)


@pytest.mark.parametrize(
    ("change", "least"),
    [
        (lambda scan: (scan * 9000 + 500).astype(">u2"), 0.99),
        (lambda scan: scan.astype(float) * 1e-60 - 1e-58, 0.99),
        (lambda scan: dask.array.from_array(scan, 40), 0.99),
        (lambda scan: with_values(scan, np.nan), 0.99),
        (lambda scan: with_values(scan, np.inf), 0.99),
        (lambda scan: with_values(scan, 300), 0.97),
    ],
    ids=["uint16", "tiny", "lazy", "nan", "infinite", "hot"],
)
def test_the_mask_does_not_depend_on_how_the_scan_is_stored(sample, probabilities, change, least):
    assert f1(vg.segment(change(sample.scan)) > 0.5, probabilities > 0.5) >= least


def test_a_zero_frame_changes_nothing(sample, probabilities):
    assert f1(vg.segment(np.pad(sample.scan, 11)) > 0.5, np.pad(probabilities > 0.5, 11)) >= 0.99


def test_fine_depth_sampling_comes_back_on_its_own_grid(sample, probabilities):
    fine = ndimage.zoom(sample.scan, (5, 1, 1), order=1, grid_mode=True, mode="nearest")
    found = vg.segment(fine, (4, 20, 20))
    assert found.shape == fine.shape
    assert f1(found[2::5] > 0.5, probabilities > 0.5) >= 0.93


@pytest.mark.parametrize(
    ("shape", "size"), [((3, 3, 3), None), ((3, 41, 7), (1, 20, 20)), ((5, 30, 33), (9, 2, 3))]
)
def test_any_shape_works(sample, shape, size):
    assert vg.segment(sample.scan[tuple(map(slice, shape))], size).shape == shape


@pytest.mark.parametrize("value", [0, 7])
def test_a_constant_scan_has_no_vessels(value):
    assert not vg.segment(np.full((8, 20, 20), value)).any()


@pytest.mark.parametrize("grain", [0, 1.5, 5])
def test_noise_is_not_vessel(grain):
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(64, 96, 96)), grain)
    assert (vg.segment(noise) > 0.5).mean() < 0.001


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.full((8, 8, 8), np.nan), {}, "only NaN"),
        (np.ones((2, 3, 8, 8)), {}, "shape"),
        (np.ones((0, 8, 8)), {}, "shape"),
        (np.ones((2, 8, 8)), {}, "3 voxels or more"),
        (np.ones((8, 8, 8), complex), {}, "real numbers"),
        ("scan.tif", {}, "use `read`"),
        (np.ones((8, 8, 8)), {"voxel_size": (1, 0, 1)}, "positive"),
        (np.ones((8, 8, 8)), {"voxel_size": (0.004, 20, 20)}, "in µm"),
        (np.ones((8, 8, 8)), {"modality": "mri"}, "rsom, pact"),
        (np.ones((8, 8, 8)), {"device": "cuda:99"}, "no device"),
        (np.broadcast_to(0, (2000, 2000, 2000)), {}, "OME-Zarr"),
    ],
)
def test_bad_input_is_explained(image, options, message):
    with pytest.raises(vg.InputError, match=message):
        vg.segment(image, **options)


def test_float32_and_bfloat16_agree(sample, monkeypatch):
    masks = []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(devices, "fast_type", lambda device, dtype=dtype: dtype)
        masks.append(vg.segment(sample.scan[:, :48, :48], device="cpu") > 0.5)
    assert f1(*masks) >= 0.99


@pytest.mark.parametrize("device", GPUS)
def test_a_gpu_agrees_with_the_cpu(sample, probabilities, device):
    if not GPUS[device]:
        pytest.skip(f"no {device} device")
    assert f1(vg.segment(sample.scan, device=device) > 0.5, probabilities > 0.5) >= 0.99
    picture = sample.scan.max(0)
    assert f1(vg.segment(picture, device=device) > 0.5, vg.segment(picture, device="cpu") > 0.5) >= 0.98


def test_the_papers_window_averages_961_predictions_over_600_voxels():
    assert len(paper.window_starts(600)) ** 2 == 961
    volume = np.random.default_rng(0).random((2, 30, 41), np.float32)
    np.testing.assert_allclose(finish(paper.sliding(volume, lambda window: window)), volume, atol=1e-5)


def test_the_papers_preprocessing_levels_every_slice():
    fading = np.random.default_rng(0).normal(size=(40, 64, 64)) * np.geomspace(1, 0.01, 40)[:, None, None]
    volume = paper.preprocess(fading)
    assert (len(volume), volume.min(), volume.max()) == pytest.approx((128, -1, 1))
    assert np.ptp(volume.std(axis=(1, 2))) < 0.01


def test_the_package_imports_no_heavy_library():
    code = "import sys, napari_vangan as vg; vg.segment, vg.finetune"
    code += "; print({'torch', 'napari', 'qtpy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
