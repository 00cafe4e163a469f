import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.models import catalog, storage
from napari_vangan.pipeline.scores import f1
from napari_vangan.progress import finish
from napari_vangan.training import adaptation, finetuning, loop, losses
from napari_vangan.training.reports import Comparison, FolderCheck, Step


def details(work, kind):
    found = []
    result = finish(work, lambda step: found.append(step.detail))
    return result, [detail for detail in found if isinstance(detail, kind)]


def test_zero_steps_give_the_starting_models_result(scans, tmp_path):
    scan = vg.read(scans / "mouse 0.tif")
    model, (comparison,) = details(finetuning(scans, tmp_path / "out", minutes=0), Comparison)
    assert "no time" in comparison.note
    assert np.array_equal(vg.segment(scan, model=model), vg.segment(scan))
    assert str(model.resolve()) in catalog.known_models(3).values()


def test_a_run_cut_short_resumes_to_the_same_weights(scans, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    bundled = catalog.resolve("vangan", 3)
    before = catalog.model_hash(bundled)
    monkeypatch.setattr(adaptation, "SCHEDULE", replace(adaptation.SCHEDULE, pairs_between=1))
    _, reports = details(finetuning(scans, tmp_path / "whole", steps=3, device="cpu"), Step | Comparison)
    assert set(reports[0].pictures) == {"scan", "mask", "re-rendered"}
    assert set(reports[2].losses) == {"G", "F", "Dx", "Dy"}
    assert reports[3].before.shape == reports[3].after.shape == reports[3].scan.shape

    work = finetuning(scans, tmp_path / "cut", steps=3, device="cpu")
    next(step for step in work if isinstance(step.detail, Step) and step.detail.index == 2)
    work.close()
    _, resumed = details(finetuning(scans, tmp_path / "cut", steps=3, device="cpu"), Step)
    assert [step.index for step in resumed] == [2]
    whole, cut = (storage.load(tmp_path / name / "checkpoint.safetensors")[1] for name in ("whole", "cut"))
    torch.testing.assert_close(cut, whole, atol=0, rtol=0)
    assert not torch.equal(whole["G.stem.weight"], storage.load(bundled)[1]["G.stem.weight"].float())
    assert catalog.model_hash(bundled) == before


def test_stop_keeps_what_was_learned(scans, tmp_path, monkeypatch):
    monkeypatch.setattr(adaptation, "STEADIER", np.inf)
    stop = threading.Event()
    work = finetuning(scans, tmp_path / "out", minutes=60, steps=9, stop=stop)
    model = finish(work, lambda step: isinstance(step.detail, Step) and step.detail.index and stop.set())
    config, tensors = storage.load(tmp_path / "out" / "checkpoint.safetensors")
    assert config["run"]["steps"] == 2
    assert torch.equal(storage.load(model)[1]["F.physics.response"], tensors["F.physics.response"])
    scan = vg.read(scans / "mouse 0.tif")
    assert not np.array_equal(vg.segment(scan, model=model), vg.segment(scan))


def test_a_harmful_run_is_rolled_back(scans, tmp_path, monkeypatch):
    monkeypatch.setattr(adaptation, "SCHEDULE", replace(adaptation.SCHEDULE, rates=(3, 0.001, 0.001)))
    model, (comparison,) = details(finetuning(scans, tmp_path / "out", steps=5), Comparison)
    assert comparison.note == adaptation.ROLLED_BACK
    scan = vg.read(scans / "mouse 0.tif")
    assert np.array_equal(vg.segment(scan, model=model), vg.segment(scan))
    assert (
        f1(vg.segment(scan, model=tmp_path / "out" / "checkpoint.safetensors") > 0.5, vg.segment(scan) > 0.5)
        < 0.7
    )


def test_a_run_stopped_while_matching_matches_again(scans, tmp_path):
    def tries(stop_at=None):
        stop, stages = threading.Event(), []

        def watch(step):
            stages.append(step.stage)
            if stages.count("Matching the simulator to the scans") == stop_at:
                stop.set()

        finish(finetuning(scans, tmp_path / "out", steps=4, minutes=60, stop=stop), watch)
        return stages.count("Matching the simulator to the scans")

    assert (tries(stop_at=1), tries(), tries()) == (1, 3, 0)


def test_a_diverged_run_says_so_and_keeps_a_good_model(scans, tmp_path, monkeypatch):
    monkeypatch.setattr(losses, "least_squares", lambda scores, target: scores.mean() * torch.nan)
    with pytest.raises(vg.InputError, match="diverged"):
        vg.finetune(scans, tmp_path / "out", steps=2)
    scan = vg.read(scans / "mouse 0.tif")
    assert np.array_equal(vg.segment(scan, model=tmp_path / "out"), vg.segment(scan))


def test_stray_files_masks_and_results_are_skipped_and_listed(scans, tmp_path):
    scan = vg.read(scans / "mouse 0.tif").data
    (scans / "notes.txt").write_text("left ear")
    io.write_tiff(scans / "drawn.tif", scan > 0.5, None)
    io.write_tiff(scans / "mouse 0_probability.tif", scan, None)
    _, (check,) = details(finetuning(scans, tmp_path / "out", steps=0), FolderCheck)
    assert len(check.used) == 3
    assert {path.name for path in check.skipped} == {"notes.txt", "drawn.tif", "mouse 0_probability.tif"}


def test_a_bad_scan_is_named(scans, tmp_path):
    (scans / "broken.tif").write_bytes((scans / "mouse 0.tif").read_bytes()[:5000])
    with pytest.raises(vg.InputError, match=r"broken\.tif"):
        vg.finetune(scans, tmp_path / "out", steps=0)


def test_grey_images_as_masks_are_named(scans, tmp_path):
    with pytest.raises(vg.InputError, match=r"mouse 0\.tif"):
        vg.finetune(scans, tmp_path / "out", labels=scans, steps=0)


def test_diameters_need_a_voxel_size(scans, tmp_path):
    io.write_tiff(scans / "plain.tif", vg.read(scans / "mouse 0.tif").data, None)
    with pytest.raises(vg.InputError, match=r"plain\.tif has no voxel size"):
        vg.finetune(scans, tmp_path / "out", diameters_um=(40, 200), steps=0)


def test_no_other_run_or_model_is_overwritten(scans, tmp_path):
    model = vg.finetune(scans, tmp_path / "out", steps=0)
    with pytest.raises(vg.InputError, match="other files or settings"):
        vg.finetune(scans, tmp_path / "out", steps=0, seed=1)
    (tmp_path / "kept").mkdir()
    shutil.copy(model, tmp_path / "kept")
    with pytest.raises(vg.InputError, match="already holds a model"):
        vg.finetune(scans, tmp_path / "kept", steps=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no cuda device")
def test_it_runs_on_cuda(scans, tmp_path):
    _, steps = details(finetuning(scans, tmp_path / "out", steps=3, device="cuda"), Step)
    assert np.isfinite([*steps[-1].losses.values()]).all()
