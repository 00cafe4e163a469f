"""Regenerate the manual's screenshots from a real window of laptop size.

    python benchmarks/screenshots.py [--out DIR] [--theme light] [segment skin picture synthetic finetune]

With no screen: xvfb-run -a -s "-screen 0 1600x1000x24" python benchmarks/screenshots.py
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

SIZE = (1366, 738)  # a 1366 × 768 screen, less a title bar
MAX_BYTES = 290_000
STEPS = 40  # of fine-tuning, for its curves


def pause(seconds=0.3, until=lambda: True):
    from qtpy.QtCore import QEventLoop, QTimer

    loop, timer, end = QEventLoop(), QTimer(), time.monotonic() + seconds
    timer.timeout.connect(lambda: time.monotonic() > end and until() and loop.quit())
    timer.start(20)
    loop.exec()
    timer.stop()


def finish(widget):
    pause(0.5, lambda: getattr(widget, "idle", widget.runner.job is None))
    if widget.status.property("tone") == "error":
        raise SystemExit(widget.status.text())


def save(window, path):
    from PIL import Image

    pause()
    window.grab().save(str(path))
    with Image.open(path) as saved:
        image = saved.convert("RGB")
    image.save(path, optimize=True)
    if path.stat().st_size > MAX_BYTES:
        image.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(path, optimize=True)
    print(path, f"{path.stat().st_size // 1000} kB")


def dock(viewer, name):
    viewer.window.remove_dock_widget("all")
    viewer.layers.clear()
    return viewer.window.add_plugin_dock_widget("napari-vangan", name)[1]


def segmented(viewer, sample):
    widget = dock(viewer, "Segment vessels")
    viewer.dims.ndisplay = 2
    viewer.open_sample("napari-vangan", sample)
    widget.segment.run_button.click()
    finish(widget)
    return widget


def in_3d(viewer):
    viewer.dims.ndisplay = 3
    viewer.scene.camera.set_view_direction((-1, -0.45, 0.2), (0, -1, 0))
    viewer.fit_to_view(margin=0.02)


def segment(viewer, out):
    widget = segmented(viewer, "tumour")
    window, scan = widget.window(), viewer.layers["Tumour sample"]
    theme, viewer.theme = viewer.theme, "light" if viewer.theme == "dark" else "dark"
    save(window, out / "slice.png")
    viewer.theme = theme
    in_3d(viewer)
    scan.visible = False  # in 3D the epidermis hides what is under it
    save(window, out / "segment.png")

    widget.measure.switches["junctions"].click()
    widget.measure.table_button.click()
    segments = widget.measure.details.segments
    segments.column.value = "Diameter (µm)"
    pause()
    segments.table.selectRow(int(segments.model.columns["Length (µm)"].argmax()))
    viewer.fit_to_view(margin=0.02)
    save(window, out / "network.png")
    widget.measure.switches["junctions"].click()
    widget.measure.details.dismiss()
    viewer.layers.remove("Tumour sample selected vessel")

    widget.correct.buttons["next"].click()
    finish(widget)
    save(window, out / "next.png")
    scan.visible = True


def picture(viewer, out):
    widget = dock(viewer, "Segment vessels")
    viewer.open_sample("napari-vangan", "rsom")
    widget.segment.flatten_button.click()
    finish(widget)
    viewer.reset_view()
    save(widget.window(), out / "picture.png")


def skin(viewer, out):
    widget = segmented(viewer, "skin")
    widget.measure.side_button.click()
    finish(widget)
    widget.measure.switches["skin"].click()
    save(widget.window(), out / "skin.png")


def synthetic(viewer, out):
    widget = dock(viewer, "Synthetic vessels")
    widget.scan.modality.value = "rsom"
    widget.vessels.kind.value = "tumour"
    widget.generate_button.click()
    finish(widget)
    viewer.dims.ndisplay = 3
    viewer.reset_view()
    save(widget.window(), out / "synthetic.png")
    viewer.dims.ndisplay = 2


def finetune(viewer, out):
    import faults
    import scanners

    from napari_vangan import io

    widget = dock(viewer, "Fine-tune")
    for seed in range(4):  # of a scanner that the model does not know, or there would be nothing to learn
        io.write_tiff(Path("My scanner", f"{seed}.tif"), scanners.scan(faults.sparks, seed)[0], (20, 20, 20))
    widget.form.images.line_edit.value = "My scanner"
    widget.start_button.click()
    series = widget.curves.series
    pause(0, lambda: widget.runner.job is None or any(len(values) > STEPS for values in series.values()))
    save(widget, out / "finetune.png")
    widget.cancel_button.click()
    finish(widget)


def main():
    shots = {shot.__name__: shot for shot in (segment, skin, picture, synthetic, finetune)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shots", nargs="*", default=list(shots))
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "images")
    parser.add_argument("--theme", choices=("dark", "light"), default="dark")
    options = parser.parse_args()
    out, start = options.out.resolve(), Path.cwd()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"VANGAN_HOME": scratch, "NAPARI_CONFIG": str(Path(scratch, "napari.yaml"))}
        os.chdir(scratch)
        import napari

        viewer = napari.Viewer()
        viewer.theme = options.theme
        viewer.window.resize(*SIZE)
        for name in options.shots:
            shots[name](viewer, out)
        viewer.close()
        os.chdir(start)


if __name__ == "__main__":
    main()
