import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import tifffile
from PIL import Image

import napari_vangan as vg
from napari_vangan import io
from napari_vangan.models import catalog
from napari_vangan.pipeline import large

IMAGES = {"scan_probability.tif", "scan_mask.tif", "scan_skeleton.tif", "scan_settings.json"}
TABLES = {"scan_summary.csv", "scan_segments.csv"}


def names(folder="out"):
    return {path.name for path in Path(folder).glob("*")}


def summary(stem="scan"):
    return pd.read_csv(f"out/{stem}_summary.csv").iloc[0]


def record(stem="scan"):
    return json.loads(Path(f"out/{stem}_settings.json").read_bytes())


def test_segment_gives_what_python_gives(vangan, scan):
    ran = vangan("segment scan.tif --threshold 0.4 --out out")
    assert (ran.status, ran.errors, names()) == (0, [], IMAGES | TABLES)
    probabilities = vg.segment(vg.read(scan))
    assert (vg.read("out/scan_probability.tif").data == probabilities).all()
    expected = vg.analyze(scan, threshold=0.4).summary
    assert expected["segments"] > 0
    assert summary()[list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)
    weights = catalog.model_hash(catalog.resolve(None, 3))
    stored = {"version": vg.__version__, "model": "vangan", "model_hash": weights, "threshold": 0.4}
    assert record().items() >= stored.items()


def test_an_uncalibrated_scan_gets_images_and_one_line(vangan, sample):
    tifffile.imwrite("scan.tif", sample.scan)
    ran = vangan("segment scan.tif --out out")
    assert (ran.status, len(ran.errors), names()) == (1, 1, IMAGES)
    assert "--voxel-size" in ran.errors[0]
    assert vg.read("out/scan_mask.tif").voxel_size is None
    assert vangan("segment --voxel-size 10 20 20 scan.tif --out out").status == 0
    assert (names(), record()["voxel_size_um"]) == (IMAGES | TABLES, [10, 20, 20])


def test_bad_files_get_a_line_each_and_the_rest_go_on(vangan, scan):
    Path("empty.tif").touch()
    Path("text.tif").write_text("not an image")
    Path("cut.tif").write_bytes(scan.read_bytes()[:9000])
    io.write_tiff("nan.tif", np.full((8, 16, 16), np.nan), (1, 1, 1))
    bad = ["missing.tif", "empty.tif", "text.tif", "cut.tif", "nan.tif"]
    ran = vangan("segment --out out", *bad, scan)
    assert (ran.status, names()) == (1, IMAGES | TABLES)
    assert all(name in line for name, line in zip(bad, ran.errors, strict=True))


@pytest.mark.parametrize(
    "option",
    [
        "--threshold 2",
        "--threshold nan",
        "--min-size -1",
        "--voxel-size 0 1 1",
        "--voxel-size 4 20",
        "--modality mri",
        "--model nowhere",
        "--device tpu",
        "--roi nowhere.roi",
        "--channel 3",
        "--depth-axis 7",
        "--zarr --min-size 500",
        "--out scan.tif",
    ],
)
def test_a_wrong_option_gets_one_line_and_no_files(vangan, scan, option):
    ran = vangan(f"segment scan.tif --out out {option}")
    assert (ran.status, len(ran.errors), names()) == (1, 1, set())


def test_a_rerun_without_the_voxel_size_deletes_nothing(vangan, sample):
    tifffile.imwrite("scan.tif", sample.scan)
    vangan("segment scan.tif --voxel-size 20 --out out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert vangan("segment scan.tif --out out").status == 1
    assert {path: path.read_bytes() for path in before} == before
    assert vangan("segment scan.tif --voxel-size 20 --out fresh").status == 0
    before = names("fresh")
    assert vangan("segment scan.tif --voxel-size 20 --depth-range 5000 6000 --out fresh").status == 1
    assert names("fresh") == before


def test_a_mask_is_not_segmented_again(vangan, sample):
    io.write_tiff("scan.tif", sample.mask, sample.voxel_size)
    assert "finished mask" in vangan("segment scan.tif --out out").out
    assert np.array_equal(vg.read("out/scan_mask.tif").data > 0, sample.mask)
    assert summary()["vessel_volume_mm3"] == pytest.approx(sample.mask.sum() * 0.02**3)


def test_the_acquisition_is_shown_and_can_be_overridden(vangan, scan):
    ran = vangan("segment scan.tif --modality pact --depth -y --vessels dark --scale 2 --out out")
    assert "PACT, depth -y, dark vessels, scale 2" in ran.out
    given = {"modality": "pact", "depth": "-y", "vessels": "dark", "scale": 2, "automatic": ["model"]}
    assert record().items() >= given.items()
    assert f"quality {record()['quality']['verdict']}" in ran.out
    vangan("segment scan.tif --out out")
    assert set(record()["automatic"]) == {"modality", "depth", "vessels", "scale", "model"}
    assert not any(record()[name] in ("auto", None) for name in record()["automatic"])


def test_slips_in_the_voxel_size_are_refused_until_they_are_spelt_out(vangan, sample):
    io.write_tiff("scan.tif", sample.mask, (4, 20, 20))
    for slip, meant, size in (("0.02", "0.02 mm", [20] * 3), ("20 20 4", "z=20 y=20 x=4", [20, 20, 4])):
        ran = vangan(f"measure scan.tif --voxel-size {slip} --out out")
        assert (ran.status, f'"{meant}"' in ran.errors[0]) == (1, True)
        assert vangan(f"measure --voxel-size {meant} scan.tif --out out").status == 0
        assert record()["voxel_size_um"] == size


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_latin_1_name_does_not_stop_a_batch(vangan, sample):
    folder = Path(os.fsdecode(b"\xe9tude"))
    for name in (b"c\xf4t\xe9.tif", b"c\xf4t\xe8.tif", b"z.tif"):
        io.write_tiff(folder / os.fsdecode(name), sample.mask, sample.voxel_size)
    ran = vangan("measure --extras --out", folder / "out", folder / "*.tif")
    assert (ran.status, ran.errors) == (0, [])
    loaded = [vg.load(path) for path in (folder / "out").glob("*_settings.json")]
    assert {result.name for result in loaded} == {"côté", "côtè", "z"}


def test_a_constant_scan_has_an_empty_result(vangan):
    io.write_tiff("scan.tif", np.full((8, 16, 16), 7.0), (1, 1, 1))
    assert vangan("segment scan.tif --out out").status == 0
    assert summary()["components"] == 0


def test_namesakes_in_one_call_and_wildcards(vangan, sample):
    for folder, size in (("day1", 10), ("day2", 20)):
        io.write_tiff(f"{folder}/scan.tif", sample.mask, (size,) * 3)
    assert vangan("measure day*/scan.tif --out out").status == 0
    assert summary("day2_scan")["vessel_volume_mm3"] == pytest.approx(
        8 * summary("day1_scan")["vessel_volume_mm3"]
    )


def test_an_earlier_output_is_safe_while_it_is_an_input(vangan, scan):
    vangan("segment scan.tif --out out")
    before = Path("out/scan_mask.tif").read_bytes()
    assert vangan("segment scan.tif --threshold 0.9 --roi out/scan_mask.tif --out out").status == 0
    assert Path("out/scan_mask.tif").read_bytes() == before


def test_each_channel_keeps_its_results(vangan, sample):
    stack = np.stack([sample.scan, np.zeros_like(sample.scan)], axis=1)
    tifffile.imwrite("scan.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    assert "channel" in vangan("segment scan.tif --out out").errors[0]
    for channel in (0, 1):
        assert vangan(f"segment scan.tif --voxel-size=20 --channel {channel} --out out").status == 0
    assert summary()["components"] > summary("scan_channel1")["components"] == 0


def test_a_transposed_stack_and_its_region(vangan, sample, scan):
    region = np.zeros_like(sample.mask)
    region[:12] = True
    for name, array in (("turned", sample.scan), ("region", region)):
        io.write_tiff(f"{name}.tif", np.moveaxis(array, 0, 2), sample.voxel_size)
    vangan("segment scan.tif --out out")
    assert vangan("segment turned.tif --depth-axis 2 --roi region.tif --out out").status == 0
    assert (vg.read("out/turned_mask.tif").data == vg.read("out/scan_mask.tif").data).all()
    assert summary("turned")["tissue_volume_mm3"] == pytest.approx(summary()["tissue_volume_mm3"] / 2)
    assert summary("turned")["region"] == record("turned")["region"] == "region from region.tif"


def test_a_zero_filled_margin_is_not_tissue(vangan, sample):
    io.write_tiff("scan.tif", np.pad(sample.scan, ((0, 0), (0, 0), (0, 24))), sample.voxel_size)
    vangan("segment scan.tif --out out")
    assert summary()["tissue_volume_mm3"] == pytest.approx(sample.scan.size * 0.02**3)
    assert "margin" in summary()["region"]


def test_both_bands_are_segmented_once(vangan, sample):
    for band in ("LF", "HF"):
        scipy.io.savemat(f"R_1_{band}.mat", {"R": sample.scan})
    assert vangan("segment R_1_HF.mat R_1_LF.mat --voxel-size 20 --out out").status == 0
    assert len(names()) == 6
    assert record("R_1")["input"]["files"] == ["R_1_HF.mat", "R_1_LF.mat"]


def test_on_disk_equals_in_memory(vangan, scan, monkeypatch):
    vangan("segment scan.tif --min-size 20 --out memory")
    assert vangan("segment scan.tif --min-size 20 --zarr --out out").status == 0
    assert Path("out/scan_summary.csv").read_bytes() == Path("memory/scan_summary.csv").read_bytes()

    monkeypatch.setattr(large, "IN_MEMORY_VOXELS", 1000)
    shutil.rmtree("out")
    ran = vangan("segment scan.tif --min-size 20 --out out")
    assert names() == {"scan_probability.ome.zarr", "scan_mask.ome.zarr", "scan_settings.json"}
    assert (ran.status, "vangan measure" in ran.out) == (0, True)
    for part in ("probability", "mask"):
        written = vg.read(f"out/scan_{part}.ome.zarr")
        assert written.voxel_size == (20, 20, 20)
        np.testing.assert_allclose(written.data, vg.read(f"memory/scan_{part}.tif").data, atol=1e-6)
    assert vangan("measure out/scan_mask.ome.zarr --out out").status == 0
    assert summary("scan_mask")["loops"] == pd.read_csv("memory/scan_summary.csv")["loops"].item()


def test_measuring_refuses_past_its_limit(vangan):
    with io.ome_zarr("huge.zarr", (1001, 1000, 1000), np.uint8, (1, 1, 1)):
        pass
    ran = vangan("measure huge.zarr --out out")
    assert (ran.status, names()) == (1, set())
    assert "limit of 1,000,000,000" in ran.errors[0]


def test_a_mask_stack_drawn_in_colour_is_measured(vangan, sample):
    io.write_tiff("scan.tif", sample.mask[..., None] * np.uint8([255, 0, 255]), sample.voxel_size, rgb=True)
    assert vangan("measure scan.tif --out out").status == 0
    assert summary()["vessel_volume_mm3"] == pytest.approx(sample.mask.sum() * 0.02**3)


def test_measure_asks_which_values_are_vessel(vangan):
    labels = np.ones((30, 40), np.uint8)
    labels[3:6, 5:35], labels[13:16, 5:35], labels[23:26, 5:35] = 2, 3, 4
    tifffile.imwrite("scan.tif", labels)
    assert "--values" in vangan("measure scan.tif --out out").errors[0]
    assert vangan("measure scan.tif --values 2 4 --voxel-size 5 5 --extras --out out").status == 0
    assert summary()["components"] == 2
    extras = {"scan_graph.graphml", "scan_figure.png", "scan_depth_profile.csv", "scan_diameter_profile.csv"}
    extras |= {"scan_figure.pdf", "scan_methods.txt"}
    assert names() == TABLES | extras | {"scan_skeleton.tif", "scan_settings.json"}


def test_pictures_alone_and_in_a_study(vangan, sample):
    grey = np.kron(sample.scan.max(axis=0), np.ones((2, 3)))
    grey = (200 * grey / grey.max()).astype(np.uint8)
    Image.fromarray(grey).save("eye1.png")
    Image.fromarray(np.dstack([255 - grey, 200 - grey, grey * 0 + 30])).save("eye2.JPG")
    ran = vangan("segment eye1.png --out out")
    assert (ran.status, "--voxel-size" in ran.errors[0]) == (1, True)
    assert vangan("segment eye1.png eye2.JPG --voxel-size 5 5 --extras --out out").status == 0
    Path("sheet.csv").write_text("file,subject,group,pixel size\neye1,1,a,5\neye2,2,b,5\n")
    assert vangan("study . --sheet sheet.csv --out study").status == 0
    rows = pd.read_csv("study/summary.csv", index_col="scan")
    for stem, file in (("eye1", "eye1.png"), ("eye2", "eye2.JPG")):
        probabilities = vg.segment(vg.read(file), 5)
        assert (vg.read(f"out/{stem}_probability.tif").data == probabilities).all()
        assert record(stem)["model"] == "vesselmorph"
        area = pytest.approx(np.count_nonzero(probabilities > 0.5) * 0.005**2)
        assert (summary(stem)["vessel_area_mm2"], rows.loc[stem, "vessel_area_mm2"]) == (area, area)
    assert "Hu et al." in Path("study/report.html").read_text("utf-8")
