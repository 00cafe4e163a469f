"""Results open again whole, and a rerun carries a user's work over."""

import shutil
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest

import napari_vangan as vg
from napari_vangan import io, pipeline
from napari_vangan.progress import finish
from napari_vangan.settings import Settings


def rerun(scan, out, roi=None, **settings):
    return finish(pipeline.processing(scan, out, Settings(**settings), roi=roi))[0]


def edit_in_fiji(path, where, value):
    mask = vg.read(path)
    mask.data[where] = value
    io.write_tiff(path, mask.data, mask.voxel_size)


def assert_same(loaded, result):
    for name in ("mask", "tissue", "corrections"):
        assert np.array_equal(getattr(loaded, name), getattr(result, name)), name
    assert (loaded.settings, loaded.acquisition) == (result.settings, result.acquisition)
    assert loaded.summary == pytest.approx(result.summary, nan_ok=True)
    assert loaded.measurements.summary == pytest.approx(result.summary, nan_ok=True)


def test_all_of_a_result_comes_back(scan, out, erase_first_bar, network):
    rows = np.mgrid[:30, :30][0]
    regions = {"tumour": rows < 16, "rim": (rows > 8) & (rows < 20)}
    result = vg.analyze(scan, roi=regions, corrections=erase_first_bar, threshold=0.7, min_size=3)
    record = result.save(out)
    assert "Jane" not in record.read_text("utf-8")
    for path in (record, out / "scan_mask.tif"):
        loaded = vg.load(path)
        assert_same(loaded, result)
        assert np.array_equal(loaded.scan.data, result.scan.data)
        assert list(loaded.roi.masks) == list(regions)
    assert loaded.save(out) == record
    assert len(network) == 1


def test_a_scan_from_no_file_is_saved_with_its_results(out, bars, network):
    loaded = vg.load(vg.analyze(bars()).save(out))
    assert np.array_equal(loaded.scan.data, bars())
    assert np.array_equal(loaded.probability, bars())


def test_the_files_take_under_half_a_byte_a_voxel(data, out):
    result = vg.analyze(data / "tissue" / "tumour.tif")
    assert np.array_equal(vg.load(result.save(out)).probability, result.probability)
    assert sum(path.stat().st_size for path in out.iterdir()) < result.mask.size / 2


def test_a_nifti_scan_gets_a_mask_whose_edits_count_too(tmp_path, out, bars, network):
    affine = np.diag([-20, 20, 10, 1.0])
    image = nibabel.Nifti1Image(bars().T, affine)
    image.header.set_xyzt_units("micron")
    nibabel.save(image, tmp_path / "scan.nii.gz")
    record = vg.analyze(tmp_path / "scan.nii.gz", depth_axis=1).save(out)
    mask = nibabel.load(out / "scan_mask.nii.gz")
    voxels = np.array(mask.dataobj)
    assert np.array_equal(mask.affine, affine) and np.array_equal(voxels, bars().T > 0.5)
    voxels[:, 3:6] = 0
    nibabel.save(nibabel.Nifti1Image(voxels, affine, mask.header), out / "scan_mask.nii.gz")
    assert vg.load(record).summary["components"] == 1


def test_the_skin_and_its_corrections_come_back(scan, out, network):
    network.skin = np.full((30, 30), 0.5, np.float32), np.full((30, 30), 1.5, np.float32)
    result = vg.analyze(scan).replace(surface=np.full((30, 30), -0.5))
    assert result.summary["epidermis_thickness_um"] == pytest.approx(20)
    loaded = vg.load(result.save(out))
    assert_same(loaded, result)
    assert loaded.replace(surface=None).summary["epidermis_thickness_um"] == pytest.approx(10)
    assert rerun(scan, out, modality="pact").summary["epidermis_thickness_um"] == pytest.approx(20)


def test_a_moved_scan_is_found_nearby_and_a_lost_one_is_done_without(scan, out, bars, tmp_path):
    io.write_tiff(scan, np.pad(bars(), ((0, 0), (0, 0), (0, 20))), (10, 20, 20))
    result = vg.analyze(scan)
    record = result.save(out)
    moved = scan.parent.rename(tmp_path / "elsewhere") / scan.name
    assert vg.load(record).scan.path == moved
    io.write_tiff(moved, np.pad(bars(3), ((0, 0), (0, 0), (0, 20))), (10, 20, 20))  # another of that name
    loaded = vg.load(record)
    assert not loaded.scan_found
    assert_same(loaded, result)
    assert loaded.save(out) == record


def test_every_rerun_applies_the_corrections_without_segmenting_again(scan, out, erase_first_bar, network):
    vg.analyze(scan, corrections=erase_first_bar).save(out)
    assert rerun(scan, out, threshold=0.6).summary["components"] == 1
    assert len(network) == 1
    assert rerun(scan, out, modality="pact").summary["components"] == 1
    assert len(network) == 2
    assert pd.read_csv(out / "scan_summary.csv")["components"].item() == 1
    io.write_tiff(out / "all.tif", np.ones((30, 30), bool), None)
    assert rerun(scan, out, out / "all.tif").summary["components"] == 1
    assert not list(out.glob("*edited*"))


def test_corrections_saved_under_another_name_are_applied_too(scan, out, erase_first_bar):
    vg.analyze(scan).save(out)
    vg.analyze(scan, corrections=erase_first_bar).replace(name="my layer").save(out)
    assert pipeline.current_record(vg.read(scan), Settings(), out) is None
    assert rerun(scan, out).summary["components"] == 1
    assert pipeline.current_record(vg.read(scan), Settings(), out) == out / "scan_settings.json"


def test_a_mask_edited_in_fiji_becomes_corrections(scan, out, erase_first_bar):
    record = vg.analyze(scan, corrections=erase_first_bar).save(out)
    assert pipeline.current_record(vg.read(scan), Settings(), out) == record
    edit_in_fiji(out / "scan_mask.tif", np.s_[2:5, 22:25, 2:28], 255)
    expected = erase_first_bar.copy()
    expected[2:5, 22:25, 2:28] = 1
    assert pipeline.current_record(vg.read(scan), Settings(), out) is None
    assert vg.load(record).summary["components"] == 2
    for _ in range(2):
        assert np.array_equal(rerun(scan, out, threshold=0.9).corrections, expected)
    assert np.array_equal(vg.read(out / "scan_corrections.tif").data, expected)


def test_corrections_that_a_save_would_lose_are_copied(scan, out, erase_first_bar, bars):
    vg.analyze(scan, corrections=erase_first_bar).save(out)
    io.write_tiff(scan, bars(3), (10, 20, 20))  # they were made on another scan
    assert not rerun(scan, out).corrections.any()
    (copy,) = out.glob("scan_edited_*_corrections.tif")
    assert np.array_equal(vg.read(copy).data, erase_first_bar)


def test_corrections_can_be_saved_and_withdrawn_without_measuring(scan, out, erase_first_bar):
    record = vg.analyze(scan).save(out)
    edit_in_fiji(out / "scan_mask.tif", np.s_[2:5, 22:25, 2:28], 255)
    for corrections, components in ((erase_first_bar, 1), (None, 2)):
        pipeline.save_corrections(vg.load(record).replace(corrections=corrections), record)
        assert pipeline.current_record(vg.read(scan), Settings(), out) is None
        assert vg.load(record).summary["components"] == components


def test_a_record_is_current_only_if_nothing_has_changed(scan, out):
    record, opened = vg.analyze(scan).save(out), vg.read(scan)
    assert pipeline.current_record(opened, Settings(), out) == record
    for change in ({"threshold": 0.6}, {"modality": "pact"}, {"tissue": "box"}):
        assert pipeline.current_record(opened, Settings(**change), out) is None
    assert pipeline.current_record(opened, Settings(), out, roi=np.ones((30, 30), bool)) is None
    assert pipeline.current_record(pipeline.open_scan(scan, None, 20), Settings(), out) is None
    (out / "scan_segments.csv").unlink()
    assert pipeline.current_record(opened, Settings(), out) is None


@pytest.mark.parametrize("text", ["", "[]", '{"format": 99}', '{"format": 1, "input": {}, "parts": []}'])
def test_what_is_no_record_is_refused(tmp_path, text):
    (tmp_path / "a_settings.json").write_text(text)
    with pytest.raises(vg.InputError, match=r"a_settings\.json"):
        vg.load(tmp_path / "a_settings.json")


@pytest.fixture
def released(tmp_path, network):
    return shutil.copytree(Path(__file__).parent / "release_0_1", tmp_path / "released")


@pytest.mark.parametrize("kind", ["plain", "region", "painted", "measured"])
def test_results_of_the_first_release_open_whole(released, network, kind):
    (record,) = (released / kind).glob("*_settings.json")
    table = pd.read_csv(pipeline.part_path(record, "summary.csv")).iloc[0]
    result = vg.load(record)
    assert (result.scan_found, result.notes, network) == (True, (), [])
    assert result.corrections.any() == (kind == "painted")
    assert (result.settings.threshold, result.settings.min_size) == (
        (0.4, 5) if kind == "plain" else (0.5, 0)
    )
    if kind != "measured":
        assert np.array_equal(result.mask, vg.read(released / kind / "scan_mask.tif").data > 0)
        assert np.array_equal(result.scan.data, vg.read(released / "scan.tif").data)
    for key in ("vessel_volume_mm3", "tissue_volume_mm3"):
        assert result.summary[key] == pytest.approx(table[key])
    assert_same(vg.load(result.save(released / kind)), result)


def test_a_painted_export_of_the_first_release_outlasts_new_weights(released):
    painted = vg.load(released / "painted" / "scan_settings.json").corrections
    result = rerun(released / "scan.tif", released / "painted")
    assert np.array_equal(result.corrections, painted)
    assert set(np.unique(painted)) == {0, 1, 2}
    assert np.array_equal(result.mask[painted > 0], painted[painted > 0] == 1)


def test_saving_over_a_painted_export_keeps_a_copy(released):
    before = (released / "painted" / "scan_mask.tif").read_bytes()
    vg.analyze(released / "scan.tif").save(released / "painted")
    assert [path.read_bytes() for path in (released / "painted").glob("*edited*")] == [before]


def test_a_lost_region_of_the_first_release_is_never_taken_for_the_whole_box(released):
    region = (released / "left.tif").rename(released / "renamed.tif")
    record = released / "region" / "scan_settings.json"
    result = vg.load(record)
    assert result.summary["tissue_volume_mm3"] == pytest.approx(12 * 32 * 16 * 8e-6)
    with pytest.raises(vg.InputError, match=r"left\.tif.*give it again"):
        _ = result.measurements
    assert vg.load(record, roi=region).tissue.mean() == 0.5
