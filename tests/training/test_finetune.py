import shutil
import threading

import numpy as np
import pytest
import torch
from scipy import ndimage

import napari_vangan as vg
from napari_vangan import io, synth
from napari_vangan.models import catalog, storage
from napari_vangan.pipeline.scores import f1
from napari_vangan.progress import finish
from napari_vangan.training import adaptation, finetuning, fitted_simulator, loop, simulated, validation
from napari_vangan.training.reports import Comparison, FolderCheck, Step

KNOWN = {"modality": "rsom", "depth": "+z", "vessels": "bright", "scale": 1}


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


def test_a_run_cut_short_resumes_to_the_same_weights(scans, tmp_path, monkeypatch, always_trains):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    bundled = catalog.resolve("vangan", 3)
    before = catalog.model_hash(bundled)
    _, reports = details(finetuning(scans, tmp_path / "whole", steps=3, device="cpu"), Step | Comparison)
    assert set(reports[0].pictures) == {"your scan", "simulated", "its vessels"}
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


def test_stop_keeps_what_was_learned(scans, tmp_path, monkeypatch, always_trains):
    monkeypatch.setattr(validation, "objection_to", lambda new, old: None)
    stop = threading.Event()
    work = finetuning(scans, tmp_path / "out", minutes=60, steps=9, stop=stop)
    model = finish(work, lambda step: isinstance(step.detail, Step) and step.detail.index and stop.set())
    assert catalog.read_config(tmp_path / "out" / "checkpoint.safetensors")["run"]["steps"] == 2
    scan = vg.read(scans / "mouse 0.tif")
    assert not np.array_equal(vg.segment(scan, model=model), vg.segment(scan))


def test_a_run_stopped_while_matching_goes_on(scans, tmp_path, always_trains):
    stop = threading.Event()
    work = finetuning(scans, tmp_path / "out", steps=2, stop=stop)
    finish(work, lambda step: step.stage == adaptation.MATCHING and stop.set())
    assert catalog.read_config(tmp_path / "out" / "checkpoint.safetensors")["run"]["steps"] == 0
    assert len(details(finetuning(scans, tmp_path / "out", steps=2), Step)[1]) == 2


def dashed(seed):
    """A scan strewn with short, bright dashes, and its true mask."""
    sample, rng = (
        synth.sample("rsom", (48, 64, 64), seed, diameter=(4, 10), fraction=0.04),
        np.random.default_rng(seed),
    )
    dashes = ndimage.gaussian_filter(
        ndimage.maximum_filter(1.0 * (rng.random(sample.scan.shape) < 7e-4), (1, 1, 9)), 0.9
    )
    return (sample.scan + 3 * dashes * np.percentile(sample.scan, 99.9)).astype(np.float32), sample.mask


@pytest.fixture
def dashed_scans(tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "VIEW", (48, 64, 64))
    monkeypatch.setattr(simulated, "SHAPE", (48, 56, 56))
    monkeypatch.setattr(fitted_simulator, "TRIAL_SIDE", 56)
    for seed in range(6):
        io.write_tiff(tmp_path / "dashed" / f"{seed}.tif", dashed(seed)[0], (20, 20, 20))
    return tmp_path / "dashed"


def dashed_f1(model):
    scans, truths = zip(*map(dashed, (10, 11, 12)), strict=True)
    return f1(np.array([vg.segment(scan, model=model, **KNOWN) > 0.5 for scan in scans]), np.array(truths))


def test_it_learns_a_fault_that_the_simulator_lacks(dashed_scans, tmp_path):
    model, (comparison,) = details(finetuning(dashed_scans, tmp_path / "out", steps=60, **KNOWN), Comparison)
    assert comparison.note == adaptation.KEPT
    assert dashed_f1(model) > dashed_f1(None) + 0.03


def test_a_harmful_run_is_rolled_back(dashed_scans, tmp_path, monkeypatch, always_trains):
    """The simulator labels too widely, so the new model does better on it, and worse on the scans."""
    imaged = simulated.imaged

    def mislabelled(*arguments):
        scan, labels = imaged(*arguments)
        return scan, labels | ndimage.maximum_filter(labels & 5, 5)

    monkeypatch.setattr(simulated, "imaged", mislabelled)
    model, (comparison,) = details(finetuning(dashed_scans, tmp_path / "out", steps=25, **KNOWN), Comparison)
    assert "so the starting model was kept" in comparison.note
    assert dashed_f1(tmp_path / "out" / "checkpoint.safetensors") < dashed_f1(None) - 0.05
    assert np.array_equal(vg.segment(dashed(10)[0], model=model), vg.segment(dashed(10)[0]))


def test_a_taught_model_that_is_kept_loses_nothing(scans, tmp_path):
    scan = vg.read(scans / "mouse 0.tif")
    taught = vg.teach(
        [(scan, ndimage.binary_dilation(vg.segment(scan) > 0.5))], tmp_path / "taught", seconds=0.1
    )
    model = vg.finetune(scans, tmp_path / "out", model=taught, steps=0)
    assert np.array_equal(vg.segment(scan, model=model), vg.segment(scan, model=taught))
    assert not np.array_equal(vg.segment(scan, model=model), vg.segment(scan))


def evidence(score, control=0.93, real=(80, 0.08, 10), simulated=(80, 0.09, 10)):
    """Each mask is given by its number of voxels, its doubt and its number of pieces."""
    masks = (
        validation.Masks(np.arange(200) < size, doubt, pieces) for size, doubt, pieces in (real, simulated)
    )
    return validation.Evidence(*masks, score, control)


POOR = evidence(0.7, real=(100, 0.12, 10), simulated=(100, 0.13, 10))


@pytest.mark.parametrize(
    ("old", "new", "objection"),
    [
        (POOR, evidence(0.85), None),
        (POOR._replace(score=0.9), evidence(0.95), validation.FAMILIAR),
        (POOR._replace(real=POOR.real._replace(doubt=0.08)), evidence(0.85), validation.UNLIKE),
        (POOR._replace(real=POOR.real._replace(doubt=0.26)), evidence(0.85), validation.UNLIKE),
        (POOR._replace(score=0.5, control=0.7), evidence(0.65, 0.7), validation.UNLIKE),
        (POOR, evidence(0.73), validation.NO_GAIN),
        (POOR._replace(control=0.8), evidence(0.85), validation.NO_GAIN),
        (POOR, evidence(0.85, real=(80, 0.13, 10)), None),
        (POOR, evidence(0.85, real=(80, 0.08, 24)), validation.NO_TRANSFER),
        (POOR, evidence(0.85, simulated=(80, 0.04, 10)), validation.NO_TRANSFER),
        (POOR, evidence(0.85, real=(95, 0.08, 10)), validation.NO_TRANSFER),
        (POOR, evidence(0.85, real=(40, 0.08, 10)), validation.NO_TRANSFER),
    ],
)
def test_each_check_alone_keeps_the_starting_model(old, new, objection):
    assert validation.objection_to(new, old) == objection


@pytest.mark.parametrize("shape", [(3, 40, 40), (40, 5, 40), (24, 24, 24)])
def test_one_thin_scan_of_bare_noise_trains_and_changes_nothing(tmp_path, shape, always_trains):
    noise = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    io.write_tiff(tmp_path / "noise" / "scan.tif", noise, None)
    _, (step, comparison) = details(
        finetuning(tmp_path / "noise", tmp_path / "out", steps=1), Step | Comparison
    )
    assert np.isfinite(step.losses["G"])
    assert not (comparison.after > 0.5).any() or np.array_equal(comparison.after, comparison.before)


def test_a_diverged_run_says_so_and_keeps_a_good_model(scans, tmp_path, monkeypatch, always_trains):
    monkeypatch.setattr(
        adaptation, "supervised_loss", lambda network, *_: network.head.bias.sum() * torch.nan
    )
    with pytest.raises(vg.InputError, match="diverged"):
        vg.finetune(scans, tmp_path / "out", steps=2)
    kept, start = (storage.load(catalog.resolve(model, 3))[1] for model in (tmp_path / "out", None))
    torch.testing.assert_close(
        storage.under("G", kept), storage.under("G", start), atol=0, rtol=0, check_dtype=False
    )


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
def test_it_runs_on_cuda(scans, tmp_path, always_trains):
    _, steps = details(finetuning(scans, tmp_path / "out", steps=3, device="cuda"), Step)
    assert np.isfinite([*steps[-1].losses.values()]).all()
