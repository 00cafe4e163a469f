"""Regenerate the pictures of the Study widget and its report, from a simulated study in a real window.

    xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/study_pictures.py [--out docs/images]

The report's picture needs chromium.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

from screenshots import SIZE, finish, pause, save

from napari_vangan import io, synth

SHAPE = (40, 72, 72)


def simulate(folder: Path) -> None:
    """Treatment doubles the vessels in two weeks."""
    rows = ["file,mouse,group,day,weight"]
    for mouse in range(1, 11):
        group = "control" if mouse <= 5 else "treated"
        for day in (0, 7, 14):
            fraction = (0.025 + 0.001 * (mouse % 5)) * (1 + day / 14 * (group == "treated"))
            made = synth.sample("rsom", SHAPE, 100 * mouse + day, diameter=(3, 8), fraction=fraction)
            io.write_tiff(folder / "Tumours" / f"m{mouse}_d{day}.tif", made.scan, made.voxel_size)
            rows.append(f"m{mouse}_d{day}.tif,m{mouse},{group},{day},{20 + mouse % 3}")
    (folder / "mice.csv").write_text("\n".join(rows))


def main() -> None:
    import napari

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/images"))
    parser.add_argument("--keep", type=Path, help="a folder for the scans and the results")
    options = parser.parse_args()
    out, start = options.out.resolve(), Path.cwd()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        os.environ["VANGAN_HOME"] = str(folder / "home")
        if not (folder / "mice.csv").exists():
            simulate(folder)
        os.chdir(folder)
        viewer = napari.Viewer()
        widget = viewer.window.add_plugin_dock_widget("napari-vangan", "Study")[1]
        window = widget.window()
        window.resize(*SIZE)
        widget.setup.files.folder.line_edit.value = "Tumours"
        widget.setup.files.sheet.line_edit.value = "mice.csv"
        widget.setup.primary.value = ["volume_fraction_percent", "length_density_mm_per_mm3"]
        finish(widget)
        save(widget, out / "study.png")
        widget.run_button.click()
        finish(widget)
        widget.review.next.click()
        finish(widget)
        pause(1, lambda: widget.review.opened.widget.idle)
        save(window, out / "review.png")
        widget.review.controls.back.click()
        pause()
        report = widget.result.report
        viewer.close()
        os.chdir(start)
        browser = ["chromium", "--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1200,900"]
        subprocess.run(
            [*browser, f"--screenshot={out / 'report.png'}", report.as_uri()], check=True, capture_output=True
        )


if __name__ == "__main__":
    main()
