import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.pipeline import read_record
from napari_vangan.pipeline.tissue import scanned


def test_a_path_a_scan_and_an_array_give_one_result(scan, bars):
    results = vg.analyze(scan), vg.analyze(vg.read(scan)), vg.analyze(bars(), (10, 20, 20))
    for result in results:
        assert np.array_equal(result.mask, bars() > 0.5)
        assert result.tissue.all()
        assert result.summary["components"] == 2
        assert result.summary["vessel_volume_mm3"] == pytest.approx(2 * 4 * 3 * 26 * 4e-6)


def test_changes_need_no_second_segmenting_and_keep_what_they_do_not_touch(scan, network, erase_first_bar):
    first = vg.analyze(scan)
    measured = first.measurements
    assert first.replace(threshold=0.9).summary["components"] == 1
    assert first.replace(min_size=1000).summary["components"] == 0
    assert first.replace(voxel_size=(20, 40, 40)).summary["vessel_volume_mm3"] == pytest.approx(
        8 * first.summary["vessel_volume_mm3"]
    )
    assert first.replace(name="other", threshold=0.5, roi=None).measurements is measured
    assert first.replace(roi=np.ones((30, 30), bool)).mask is first.mask
    assert first.corrected(erase_first_bar).uncorrected is first.uncorrected
    assert (first.summary["components"], len(network)) == (2, 1)
    with pytest.raises(vg.InputError, match="analyse the scan again"):
        first.replace(modality="pact")


def test_corrections_pile_up_and_outlast_a_new_threshold(scan, erase_first_bar):
    drawn = np.zeros_like(erase_first_bar)
    drawn[2:5, 22:25, 2:28] = 1
    result = vg.analyze(scan).corrected(erase_first_bar).corrected(drawn)
    drawn[:] = 0  # the result has its own copy
    assert result.summary["components"] == 2
    assert np.array_equal(result.replace(threshold=0.9).mask, result.corrections == 1)
    assert np.array_equal(result.replace(corrections=None).mask, result.probability > 0.5)


def test_changing_an_array_afterwards_changes_no_result(bars, erase_first_bar):
    mask, region = bars(3) > 0.5, np.mgrid[:30, :30][0] < 16
    result = vg.analyze(mask, 20, roi=region, corrections=erase_first_bar)
    mask[:] = region[:] = result.corrections[:] = False
    assert result.summary["components"] == 1


@pytest.mark.parametrize("corrections", [np.ones((8, 30, 29)), np.full((8, 30, 30), 255)])
def test_wrong_corrections_are_refused_before_segmenting(scan, network, corrections):
    with pytest.raises(vg.InputError, match=r"[Cc]orrections"):
        vg.analyze(scan, corrections=corrections)
    assert not network


@pytest.mark.parametrize("vessel", [True, np.uint8(1), np.uint8(255), np.float32(1)])
def test_a_mask_is_measured_as_it_is(bars, network, vessel):
    mask = bars() > 0.5
    result = vg.analyze(mask * vessel, 20)
    assert np.array_equal(result.mask, mask)
    assert result.summary == pytest.approx(vg.measure(mask, 20).summary, nan_ok=True)
    assert (result.probability, network) == (None, [])


def test_a_frame_of_zeros_is_not_tissue_unless_the_whole_box_is_asked_for(bars, network):
    framed = vg.analyze(np.pad(bars(), ((0, 0), (10, 10), (10, 10))), 10)
    assert framed.summary["tissue_volume_mm3"] == pytest.approx(8 * 30 * 30 * 1e-6)
    assert framed.replace(tissue="box").summary["tissue_volume_mm3"] == pytest.approx(8 * 50 * 50 * 1e-6)


def test_tissue_starts_at_the_surface(bars, network):
    def under_water(slices):
        network.skin = [np.full((30, 30), slices + level, np.float32) for level in (-0.5, 0.5)]
        return vg.analyze(np.concatenate([bars(0)] * (slices // 8) + [bars()]), (10, 20, 20))

    shallow, deep = under_water(8), under_water(40)
    assert deep.summary == pytest.approx(shallow.summary, nan_ok=True)
    assert (deep.tissue.sum(), deep.skin.epidermis.sum()) == (8 * 900, 900)
    assert deep.skin.surface_um == pytest.approx(395)
    assert deep.tissue_description == "scanned box, below the surface"
    assert deep.replace(tissue="box").summary["tissue_volume_mm3"] == pytest.approx(48 * 900 * 4e-6)
    top = deep.replace(depth_range=(0, 40))
    assert top.summary["vessel_volume_mm3"] == pytest.approx(deep.summary["vessel_volume_mm3"] / 2)
    assert top.tissue.sum() == 4 * 900
    assert (deep.summary["small_vessels"], deep.replace(small_vessel=100).summary["small_vessels"]) == (0, 2)


def test_each_label_of_a_region_gets_a_row(scan, out):
    labels = np.zeros((30, 30), np.uint8)
    labels[:8], labels[8:] = 1, 2
    vg.analyze(scan, roi=labels).save(out)
    rows = pd.read_csv(out / "scan_summary.csv", index_col="region")
    assert rows["components"].to_dict() == {"drawn region": 2, "label 1": 1, "label 2": 1}
    assert list(rows["tissue_volume_mm3"]) == pytest.approx([n * 8 * 30 * 4e-6 for n in (30, 8, 22)])


def test_segments_carry_the_signal_of_every_channel(tmp_path, bars, network):
    channels = np.stack([bars(1), np.where(bars(1) > 0.5, 70, 0)], axis=1).astype(np.float32)
    tifffile.imwrite(tmp_path / "two.tif", channels, imagej=True, metadata={"axes": "ZCYX"})
    for scan in (tmp_path / "two.tif", io.Scan(channels.swapaxes(0, 1), "CZYX")):
        signals = vg.analyze(scan, 20, channel=0).measurements.segments.filter(like="mean_signal")
        assert signals.to_numpy().tolist() == [[1, 70]]


def test_join_cut_and_delete_are_stored_as_corrections(scan):
    first = vg.analyze(scan)
    cut = first.cut((3, 4, 15))
    joined, deleted = cut.join((3, 4, 10), (3, 4, 20)), first.delete((3, 12, 15))
    assert [each.summary["components"] for each in (first, cut, joined, deleted)] == [2, 3, 2, 1]
    for each in (cut, joined, deleted):
        assert np.array_equal(first.corrected(each.corrections).mask, each.mask)


def test_quality_and_ranges_reach_the_tables_and_the_record(out, network):
    lumps = np.random.default_rng(0).uniform(0.001, 0.002, (24, 48, 48))
    for corner in (4, 20, 36):
        lumps[8:16, corner : corner + 8, corner : corner + 8] = 0.4 + corner / 60
    result = vg.analyze(lumps, 20)
    record = read_record(result.save(out, extras=True))
    row = pd.read_csv(out / "scan_summary.csv").iloc[0]
    assert row["quality_verdict"] == record["quality"]["verdict"] == result.quality.verdict == "poor"
    assert row["quality_reasons"].startswith(record["quality"]["reasons"][0])
    ranges = pd.read_csv(out / "scan_ranges.csv", index_col="metric").loc["volume_fraction_percent"]
    assert ranges["high"] == pytest.approx(1.5 * ranges["value"])


def test_without_a_voxel_size_there_is_a_skeleton_and_no_number(bars, network):
    result = vg.analyze(bars())
    assert result.skeleton.any()
    with pytest.raises(vg.InputError, match="no voxel size") as refusal:
        _ = result.summary
    assert refusal.value.setting == "voxel_size"


@pytest.mark.parametrize(
    ("own", "given", "cause"),
    [
        (None, 0.02, "looks like mm"),
        (None, "0.2", "looks like mm"),  # fine for a microscope, but this is RSOM
        ((2000, 2000, 2000), 2, "looks like mm"),
        ((4, 20, 20), (20, 20, 4), "another order"),
        ((4, 20.1, 20.1), "20 20 4", "another order"),
    ],
)
def test_a_slip_in_the_voxel_size_is_refused(bars, network, own, given, cause):
    with pytest.raises(vg.InputError, match=cause):
        vg.analyze(io.Scan(bars(), "ZYX", own), given)


@pytest.mark.parametrize(
    ("given", "size"),
    [
        ("0.02 mm", (20, 20, 20)),
        ("0.02 um", (0.02, 0.02, 0.02)),
        ("x=4 y=20 z=20", (20, 20, 4)),
        ((4, 20, 20), (4, 20, 20)),
        ((5, 20, 20), (5, 20, 20)),
        (0.2, (0.2, 0.2, 0.2)),
    ],
)
def test_a_voxel_size_that_is_meant_wins(bars, network, given, size):
    scan = io.Scan(bars(), "ZYX", (4, 20, 20))
    assert vg.analyze(scan, given, modality="microscopy").voxel_size == size


@pytest.mark.parametrize(
    "choice", [{"threshold": 2}, {"min_size": 1.5}, {"depth_range": (5, 1)}, {"depth": "up"}, {"values": "a"}]
)
def test_a_wrong_setting_is_named(bars, choice):
    with pytest.raises(vg.InputError) as refusal:
        vg.analyze(bars(), 20, **choice)
    assert [refusal.value.setting] == list(choice)


@pytest.mark.parametrize("surround", [4, 250])
@pytest.mark.parametrize("axes", ["YX", "YXS"])
def test_a_cameras_noisy_surround_is_not_tissue(surround, axes):
    disc = np.hypot(*np.mgrid[-300:300, -320:320]) < 290
    noise = np.random.default_rng(0).integers(-3, 4, (*disc.shape, 3))
    picture = (np.where(disc[..., None], (150, 90, 40), surround) + noise).astype(np.uint8)
    picture = picture if "S" in axes else picture[..., 1]
    assert (scanned(io.Scan(picture, axes), np.zeros(disc.shape)) != disc).sum() < 0.03 * disc.sum()
    assert scanned(io.Scan(picture[200:400, 200:400], axes), np.zeros((200, 200))) is None
