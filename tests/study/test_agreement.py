"""What a study settles for all of its scans."""

import numpy as np
import pytest

from napari_vangan import io
from napari_vangan.settings import Acquisition
from napari_vangan.study import decide, run_study

CUBES = (20, 20, 20)


def test_scans_of_one_kind_get_one_acquisition(lab, tube, glowing, network, out):
    images = {name: (glowing(tube(2 + at / 2)), CUBES) for at, name in enumerate("abc")}
    folder = lab(images | {"turned": (glowing(tube()).T, CUBES)})
    network.found = {"c": Acquisition("pact", "-z"), "turned": Acquisition("rsom", "+x")}
    study = run_study(folder, out, modality="auto")
    used = [(scan.measured.record["modality"], scan.measured.record["depth"]) for scan in study.scans]
    assert used == [("rsom", "+z")] * 3 + [("rsom", "+x")]
    assert "Its depth direction looks like -z, but the study's is +z." in study.flags["c"]
    assert (run_study(folder, out, modality="auto").reused, len(network.identified)) == (4, 4)


def test_skin_scans_are_measured_over_the_depths_that_all_reach(lab, tube, glowing, network, out):
    """The same vessel under the same skin, with more or less water on top."""
    network.surfaces = {"high": 1.5, "low": 9.5}
    folder = lab(
        {name: (glowing(tube(3, (30, 24, 32), top + 8.5)), CUBES) for name, top in network.surfaces.items()}
    )
    study = run_study(folder, out)
    assert "to 400 µm below it" in " ".join(study.notes)
    assert "from 0 to 400 µm below the surface" in study.report.read_text("utf-8")
    high, low = study.summary["volume_fraction_percent"]
    assert high == pytest.approx(low)
    assert (run_study(folder, out).reused, len(network.segmented)) == (2, 2)
    assert len(list(out.glob("*_settings.json"))) == 2

    decide(out, "low.tif", "excluded", "too far from the detector")
    assert "to 560 µm below it" in " ".join(run_study(folder, out).notes)
    own = run_study(folder, out, depth_range=(100, 300))
    assert list(own.summary["tissue_volume_mm3"]) == pytest.approx([10 * 24 * 32 * 0.02**3] * 2)
    assert len(network.segmented) == 2


def test_each_label_of_a_region_has_its_rows_and_its_comparison(lab, tube, out):
    folder = lab({"a": (tube(2), CUBES), "b": (tube(3), CUBES)}, "file,mouse,group\na,1,x\nb,2,y\n")
    labels = np.ones((24, 32), np.uint8)
    labels[:, 8:] = 2
    for name in "ab":
        io.write_tiff(folder / f"{name}_roi.tif", labels, None)
    study = run_study(folder, out, sheet=folder / "sheet.csv")
    assert list(study.summary["scan"]) == list("aaabbb")
    whole, narrow, wide = study.comparisons.query("metric == 'vessel_volume_mm3'")["difference"]
    assert (narrow, wide) == pytest.approx((whole / 4, 3 * whole / 4))


def test_masks_from_another_program_are_measured_as_they_are(lab, tube, network, out):
    study = run_study(lab({"m1_mask": (tube(2), CUBES), "m2": (tube(3), CUBES)}), out)
    assert list(study.summary["vessel_volume_mm3"]) == pytest.approx(
        [tube(r).sum() * 0.02**3 for r in (2, 3)]
    )
    assert network.segmented == network.identified == []
    assert "made with other software" in study.report.read_text("utf-8")
