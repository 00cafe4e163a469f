import pytest
import torch

import napari_vangan as vg
from napari_vangan.inference import devices


@pytest.fixture(params=["raises", "miscomputes"])
def unusable_gpu(request, monkeypatch):
    trial = devices._trial

    def failing(device, dtype):
        if device.type == "cuda" and request.param == "raises":
            raise RuntimeError("CUDA error: no kernel image is available\nfor execution on the device")
        return trial(torch.device("cpu"), dtype) * (device.type == "cpu")

    monkeypatch.setattr(devices, "_seen", lambda: ["cuda", "cuda:0"])
    monkeypatch.setattr(devices, "_trial", failing)
    monkeypatch.setattr(devices, "fast_type", lambda device: torch.float32)
    for name in ("_fault", "_best"):  # without their memory of the real devices
        monkeypatch.setattr(devices, name, getattr(devices, name).__wrapped__)


def test_the_processor_stands_in_for_a_gpu_that_fails(unusable_gpu, caplog):
    assert (devices.choose().type, devices.available()) == ("cpu", ["cpu"])
    assert "cannot use the GPU" in caplog.text
    assert "cannot use the GPU" in devices.describe()
    with pytest.raises(vg.InputError, match=r"no kernel image|wrongly"):
        devices.choose("cuda")


def test_the_trial_passes_in_bfloat16():
    exact, rounded = (devices._trial(torch.device("cpu"), dtype) for dtype in (torch.float32, torch.bfloat16))
    assert (rounded - exact).abs().max() < 0.02 * exact.max()


def test_a_tile_fits_the_gpus_free_memory(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (10**9, 4 * 10**9))
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda device: 0)
    assert 0 < devices.tile_voxels(torch.device("cuda")) * devices.BYTES_PER_VOXEL <= 10**9
