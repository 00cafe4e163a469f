"""Teaching runs on a clock that ticks once for each look at it, so that results do not follow the load."""

import shutil
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

import napari_vangan as vg
from napari_vangan import io, synth
from napari_vangan.cli.app import main
from napari_vangan.models import catalog, storage
from napari_vangan.pipeline.scores import f1
from napari_vangan.training.teaching import run
from napari_vangan.training.teaching.examples import marks_of_label

SEEN = {"modality": "microscopy", "vessels": "bright", "depth": "+z", "scale": 1}
HEAD_ONLY = 0.1  # seconds


@pytest.fixture(autouse=True)
def steady_clock(monkeypatch):
    ticks = count()
    clock = SimpleNamespace(monotonic=lambda: 0.05 * next(ticks))
    monkeypatch.setattr(run, "time", clock)
    monkeypatch.setattr("napari_vangan.training.teaching.api.time", clock)


def labelled_wide(seed, shape=(32, 64, 64)):
    """A scan, and a label that reaches two voxels beyond what glows."""
    vessels = synth.grow(shape, synth.Vessels(diameter=(4, 8), fraction=0.04), seed).mask
    noise = np.random.default_rng(seed).normal(0, 0.04, shape)
    scan = (ndimage.gaussian_filter(vessels * 1.0, 0.7) + noise).astype(np.float32)
    return scan, ndimage.distance_transform_edt(~vessels) <= 2


def dabs(where, truth):
    corrections, rng = np.zeros(truth.shape, np.uint8), np.random.default_rng(0)
    for *z, y, x in rng.choice(np.argwhere(where), 20):
        square = (*z, slice(max(y - 4, 0), y + 5), slice(max(x - 4, 0), x + 5))
        corrections[square] = 2 - truth[square]
    return corrections


def error(scan, truth, model=None, size=None, **seen):
    return 1 - f1(vg.segment(scan, size, model=model, **SEEN | seen) > 0.5, truth)


@pytest.fixture(scope="module")
def corrected():
    scan, truth = labelled_wide(0)
    return scan, dabs((vg.segment(scan, **SEEN) > 0.5) != truth, truth)


@pytest.mark.parametrize("seconds", [HEAD_ONLY, 2])
def test_dabs_on_one_scan_mend_another(corrected, tmp_path, seconds):
    model = vg.teach([corrected], tmp_path / "wide", seconds=seconds, **SEEN)
    other = labelled_wide(1)
    assert error(*other, model) < 0.6 * error(*other)
    old, new = (storage.load(path)[1]["G.head.weight"].float() for path in (catalog.resolve(None, 3), model))
    assert old.equal(new) == (seconds == HEAD_ONLY)
    assert catalog.known_models(3)["wide"] == str(model)


def test_marks_find_their_place_in_a_large_framed_scan_stored_on_its_side(tmp_path):
    scan, truth = (each[::2] for each in labelled_wide(2, (48, 160, 160)))
    scan, truth = (np.pad(np.swapaxes(each[::-1], 0, 2), [(9, 0), (0, 5), (0, 0)]) for each in (scan, truth))
    size, seen = (5, 5, 10), SEEN | {"depth": "-x"}
    wrong = (vg.segment(scan, size, **seen) > 0.5) != truth
    model = vg.teach([(scan, dabs(wrong, truth))], tmp_path, seconds=3, voxel_size=size, **seen)
    assert error(scan, truth, model, size, depth="-x") < 0.6 * error(scan, truth, None, size, depth="-x")


def test_pictures_are_taught_too(tmp_path):
    def picture(seed):
        scan, truth = labelled_wide(seed, (12, 150, 170))
        return scan.max(0), ndimage.binary_dilation(truth.any(0))

    (scan, truth), (other, its_truth) = picture(0), picture(1)
    model = vg.teach([(scan, dabs((vg.segment(scan) > 0.5) != truth, truth))], tmp_path, seconds=1.5)
    before, after = (1 - f1(vg.segment(other, model=each) > 0.5, its_truth) for each in (None, model))
    assert after < 0.7 * before


def test_dabs_that_agree_change_nothing(corrected, tmp_path, caplog):
    mask = vg.segment(corrected[0], **SEEN) > 0.5
    model = vg.teach([(corrected[0], dabs(mask, mask))], tmp_path, seconds=2, **SEEN)
    assert error(corrected[0], mask, model) == 0
    assert run.NOTHING_NEW in caplog.text


def test_dabs_agree_with_the_mask_though_a_block_alone_looks_otherwise(
    corrected, tmp_path, caplog, monkeypatch
):
    outputs, mask = run.Pupil.outputs, vg.segment(corrected[0], **SEEN) > 0.5

    def short_sighted(*arguments):
        vessels, *others = outputs(*arguments)
        vessels[..., :10] = -9
        return [vessels, *others]

    monkeypatch.setattr(run.Pupil, "outputs", short_sighted)
    seen, disagreement = [], run.disagreement
    monkeypatch.setattr(run, "disagreement", lambda *pair: seen.append(disagreement(*pair)) or seen[-1])
    vg.teach([(corrected[0], mask)], tmp_path, seconds=2, **SEEN)
    assert seen[0] > run.AGREED
    assert run.NOTHING_NEW in caplog.text


def test_a_taught_model_outlives_the_bundled_weights(corrected, tmp_path, monkeypatch):
    model = vg.teach([corrected], tmp_path / "first", seconds=HEAD_ONLY, **SEEN)
    before = vg.segment(corrected[0], model=model)
    monkeypatch.setattr(catalog, "WEIGHTS", tmp_path / "gone")
    moved = shutil.move(model, tmp_path / "shared.safetensors")
    assert np.array_equal(vg.segment(corrected[0], model=moved), before)


def test_a_second_round_keeps_the_first_model_and_no_other_is_replaced(corrected, tmp_path):
    first = vg.teach([corrected], tmp_path, seconds=HEAD_ONLY, **SEEN)
    weights = first.read_bytes()
    vg.teach([labelled_wide(1)], tmp_path, seconds=HEAD_ONLY, model=first, **SEEN)
    assert first.with_stem("model_previous").read_bytes() == weights != first.read_bytes()
    shutil.copy(catalog.resolve(None, 3), first)
    with pytest.raises(vg.InputError, match="would be replaced"):
        vg.teach([corrected], tmp_path)


@pytest.mark.parametrize("axis", range(3))
def test_empty_slices_are_not_background_if_few_are_labelled(axis):
    whole = labelled_wide(0)[1]
    label = np.zeros_like(whole)
    np.moveaxis(label, axis, 0)[14:17] = np.moveaxis(whole, axis, 0)[14:17]
    marks = np.moveaxis(marks_of_label(label), axis, 0)
    assert marks[14:17].all() and not marks[:14].any() and not marks[17:].any()
    assert marks_of_label(whole).all()


@pytest.mark.parametrize("source", ["result", "label", "slices"])
def test_the_command(corrected, tmp_path, capsys, source):
    scan, truth = labelled_wide(0)
    io.write_tiff(tmp_path / "a.tif", scan, (5, 5, 5))
    io.write_tiff(tmp_path / "unlabelled.tif", scan[::-1], (5, 5, 5))
    if source == "result":
        vg.analyze(tmp_path / "a.tif", corrections=corrected[1], **SEEN).save(tmp_path / "results")
        given = [tmp_path / "results"]
    else:
        truth[np.arange(len(truth)) % 8 > 0] &= source == "label"
        io.write_tiff(tmp_path / "a_truth.tif", truth.astype(np.uint8) * 255, (5, 5, 5))
        given = [tmp_path, *(f"--{name}={value}" for name, value in SEEN.items())]
    assert main(["teach", *given, "--out", tmp_path / "mine", "--seconds", "1"]) == 0
    assert ("Skipped unlabelled.tif" in capsys.readouterr().out) == (source != "result")
    other = labelled_wide(1)
    assert error(*other, tmp_path / "mine") < 0.6 * error(*other)


def test_bad_examples_are_refused_in_words(corrected, tmp_path):
    scan, marks = corrected
    for examples, words in (
        ([], "nothing to learn"),
        ([(scan, 0 * marks)], "nothing to learn"),
        ((scan, marks), "list of pairs"),
        ([(scan, marks[1:])], "made on this scan"),
        ([(scan, 3 * marks)], "boolean"),
        ([(scan > 0.5, marks)], "is a mask"),
        ([(0 * scan, marks)], "blank"),
        ([corrected, (scan[9], marks.max(0))], "one kind at a time"),
    ):
        with pytest.raises(vg.InputError, match=words):
            vg.teach(examples, tmp_path)
    assert not list(tmp_path.iterdir())
