import os
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile

from napari_vangan import InputError, io
from napari_vangan.cli import main
from napari_vangan.progress import finish
from napari_vangan.study import designing, run_study

CUBES = (20, 20, 20)
TWO_GROUPS = "file,mouse,group\na,1,x\nb,2,x\nc,3,y\nd,4,y\n"


def designed(folder, **options):
    sheet = folder / "sheet.csv"
    return finish(designing(folder, sheet=sheet if sheet.exists() else None, **options))


def sizes(design):
    return {entry.name: entry.voxel_size for entry in design.entries}


def write_without_z(path, image, pixel):
    tifffile.imwrite(
        path,
        image.astype(np.uint8),
        imagej=True,
        resolution=(1 / pixel,) * 2,
        metadata={"unit": "um", "axes": "ZYX"},
    )


def test_a_size_for_all_is_for_the_scans_that_lack_one(lab, tube):
    folder = lab({"a": (tube(), (4, 10, 10)), "b": (tube(), None)})
    write_without_z(folder / "c.tif", tube(), 20)
    write_without_z(folder / "d.tif", tube(), 7)
    design = designed(folder, voxel_size=20)
    assert sizes(design) == {"a": (4, 10, 10), "b": CUBES, "c": CUBES}
    assert "y=7, x=7" in design.failures["d"]
    assert designed(folder).failures["b"].setting == "voxel_size"


def test_a_size_for_all_replaces_one_that_every_file_gives_and_the_sheet_beats_both(lab, tube):
    folder = lab(dict.fromkeys("ab", (tube(), (1, 1, 1))), "file,mouse,group,voxel size\na,1,x,5\nb,2,x,\n")
    assert sizes(designed(folder, voxel_size=20)) == {"a": (5, 5, 5), "b": CUBES}


def test_a_pixel_size_leaves_z_to_the_file(lab, tube):
    images = {"a": (tube(), (5, 1, 1)), "b": (tube(), None), "c": (tube()[8], None)}
    design = designed(lab(images, "file,mouse,group,pixel size (µm)\na,1,x,1.59\nb,2,x,1.59\nc,3,x,2\n"))
    assert sizes(design) == {"a": (5, 1.59, 1.59), "c": (2, 2)}
    assert "along z" in design.failures["b"]


def test_a_size_in_the_sheet_that_looks_like_mm_needs_its_unit(lab, tube):
    sheet = "file,mouse,group,voxel size,unit\na,1,x,0.02,\nb,2,x,0.02,mm\nc,3,x,0.02,µm\n"
    design = designed(lab(dict.fromkeys("abc", (tube(), None)), sheet))
    assert sizes(design) == {"b": CUBES, "c": (0.02, 0.02, 0.02)}
    assert "looks like mm" in design.failures["a"]


def test_groups_at_different_voxel_sizes_are_refused_or_brought_to_one_grid(lab, tube, glowing, network, out):
    coarse = glowing(tube(3.2))
    fine = coarse.repeat(2, 0).repeat(2, 1).repeat(2, 2)
    images = dict.fromkeys("ab", (fine, CUBES)) | dict.fromkeys("cd", (coarse, (40, 40, 40)))
    folder = lab(images | {"a_roi": (np.ones(fine.shape[1:], bool), None)}, TWO_GROUPS)
    with pytest.raises(InputError, match="20 x 20 x 20 µm for a, b; 40 x 40 x 40 µm for c, d"):
        run_study(folder, out, sheet=folder / "sheet.csv")
    assert not out.exists()
    study = run_study(folder, out, sheet=folder / "sheet.csv", resample=True)
    assert set(study.summary["voxel_size_um"]) == {"40 x 40 x 40"}
    assert study.comparisons["difference"].abs().max() < 1e-3
    assert run_study(folder, out, sheet=folder / "sheet.csv", resample=True).reused == 4


def test_sizes_that_are_close_or_evenly_spread_over_the_groups_are_compared(lab, tube):
    for steps in ((20, 40, 20, 40), (20, 20, 21, 21)):
        images = {name: (tube(), (step, 20, 20)) for name, step in zip("abcd", steps, strict=True)}
        assert designed(lab(images, TWO_GROUPS)).obstacle is None


def test_an_unknown_primary_endpoint_is_refused_with_likely_ones(lab, tube):
    with pytest.raises(InputError, match="mean_diameter_um"):
        designed(lab({"a": (tube(), CUBES)}), primary=["diameter"])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_latin_1_name_is_matched_with_its_row(lab, tube, out):
    folder = lab({"a": (tube(), CUBES)}, "file,mouse,group\nbé.tif,1,x\n")
    (folder / "a.tif").rename(folder / os.fsdecode("bé.tif".encode("latin-1")))
    study = run_study(folder, out, sheet=folder / "sheet.csv")
    assert (study.failures, pd.read_csv(out / "summary.csv").loc[0, ["file", "group"]].tolist()) == (
        {},
        ["bé.tif", "x"],
    )


def test_the_command_shows_the_design_then_flags_and_notes(lab, tube, out, capsys):
    sheet = "file,Tier,group,day,weight\n" + "".join(
        f"{group}{mouse}{day},{mouse},{group},{day},2{mouse}\n"
        for group in "xy"
        for mouse in (1, 2)
        for day in (7, 0)
    )
    names = [line.split(",")[0] for line in sheet.splitlines()[1:]]
    folder = lab({name: (tube(2 + at / 2), CUBES) for at, name in enumerate(names)}, sheet)
    io.write_tiff(folder / "x10.tif", np.zeros((16, 24, 32), bool), CUBES)
    command = ["study", str(folder), "--sheet", str(folder / "sheet.csv"), "--out", str(out)]
    assert main(command) == 1
    assert "no column is the subject" in capsys.readouterr().err

    command += ["--columns", "Tier=subject", "--primary", "loops", "mean_diameter_um"]
    assert main([*command, "--preview"]) == 0
    shown = capsys.readouterr().out
    assert not out.exists()
    for line in (
        "Group y: 2 subjects, 4 scans (1, 2)",
        "Times (day): 0, 7",
        "Voxel size 20 x 20 x 20 µm, from the files: 8 scans",
        "Columns ignored: weight",
        "Primary endpoints: loops, mean_diameter_um",
        "a different individual in each: 1, 2",
    ):
        assert line in shown
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert printed.startswith(shown)
    assert "Flag: x10: No vessels were found." in printed
    table = pd.read_csv(out / "comparisons.csv").query("metric == 'loops'")
    assert table[["contrast", "time", "endpoint"]].to_numpy().tolist() == [
        ["groups", 0, "primary"],
        ["groups", 7, "primary"],
        ["change", 7, "primary"],
    ]
