"""The widgets' jobs for speed.py, each in a real window. A job prints its figures as JSON.

    python benchmarks/widget_speed.py segment|measure|study|finetune|synth|repeat PATH

With no screen, put `xvfb-run -a` first. Drawing is then done by the CPU, which counts against the widget.
"""

import gc
import json
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import napari
import numpy as np
import psutil
from qtpy.QtCore import QEventLoop, QTimer
from speed import FINETUNE_MINUTES, best

import napari_vangan as vg


def wait(until):
    """Run the event loop until `until()`, and return the longest time for which it did not answer."""
    loop, timer, ticks = QEventLoop(), QTimer(), [time.perf_counter()]
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), until() and loop.quit()))
    timer.start(20)  # a quicker one would slow the work that it waits for
    loop.exec()
    timer.stop()
    return np.diff(ticks).max()


def press(widget, button, until=lambda: True):
    """The seconds until the work is done and on screen."""

    def failed():
        return widget.status.property("tone") == "error"

    def pressed():
        button()
        wait(lambda: failed() or (not widget.runner.busy and until()))

    seconds = best(pressed)
    if failed():
        raise SystemExit(widget.status.text())
    return seconds


def measured(widget):
    return widget.chosen.jobs.up_to_date


def dock(viewer, name):
    return viewer.window.add_plugin_dock_widget("napari-vangan", name)[1]


def opened(viewer, widget, path):
    viewer.layers.clear()
    layer = viewer.open(path, plugin="napari-vangan")[0]
    if layer.ndim == 2:
        layer.scale, layer.units = (5, 5), "um"
    end = time.monotonic() + 1
    wait(lambda: widget.runner.job is None and time.monotonic() > end)
    return layer


def warmed(viewer):
    widget = dock(viewer, "Segment vessels")
    viewer.open_sample("napari-vangan", "rsom")
    press(widget, widget.segment.run, partial(measured, widget))
    return widget


def segment_alone(layer):
    """In a thread that then ends: the main thread would keep a second set of torch's threads alive."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(vg.segment, layer.data, layer.scale).result()


def mends(widget):
    """From a click until the mask shows it: a cut in a long segment, its join, and its deletion."""
    scan, seconds = widget.chosen, {"cut": [], "join": [], "delete": []}
    for path in sorted(scan.jobs.measured.paths, key=len)[-5:]:
        before, middle, after = path[len(path) // 2 + np.array([-8, 0, 8])]
        for tool, points in (("cut", [middle]), ("join", [before, after]), ("delete", [before])):
            seconds[tool].append(best(partial(scan.tools.mend, tool, *points)))
        scan.session.history.clear()
    wait(partial(measured, widget))
    return {tool: statistics.median(times) for tool, times in seconds.items()}


def segment(viewer, path, out):
    widget, rounds, peaks = warmed(viewer), [], []
    for _ in range(5 if path.stem == "scan" else 1):
        layer = opened(viewer, widget, path)
        alone = partial(segment_alone, layer)
        before, whole = best(alone), press(widget, widget.segment.run)
        skeleton = press(widget, lambda: None, partial(measured, widget))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9)
        rounds.append((whole, 2 * whole / (before + best(alone)), skeleton))
    figures = dict(zip(("seconds", "to_python", "skeleton"), np.median(rounds, axis=0), strict=True))
    figures["memory"] = peaks[0]  # later, the benchmark's own runs sit on top of the widget's layers
    figures["export"] = press(widget, lambda: widget.measure.export(out))

    def step(act):
        return statistics.median(best(lambda at=at: act(at)) for at in range(30, 70, 4))

    mask = widget.chosen.session.mask_layer
    figures["slider"] = step(widget.check.slider.setValue)
    wait(partial(measured, widget))
    if layer.ndim == 3:
        figures |= mends(widget)
    if path.stem == "scan":
        plain = viewer.add_labels(np.array(mask.data), scale=mask.scale, units=mask.units)
        figures["whole_step"] = step(lambda at: setattr(plain, "data", mask.probability > at / 100))
        viewer.layers.remove(plain)
    viewer.scene.camera.zoom = np.sqrt(np.prod(viewer.canvas.size)) / (128 * layer.scale[-1])
    return figures | {"preview": min(press(widget, widget.segment.preview) for _ in range(3))}


def measure(viewer, path, out):
    widget = warmed(viewer)
    opened(viewer, widget, path)
    seconds = press(widget, widget.measure.measure, partial(measured, widget))
    return {"seconds": seconds, "export": press(widget, lambda: widget.measure.export(out))}


def study(viewer, path, out):
    widget = dock(viewer, "Study")
    widget.setup.files.update(folder=path, sheet=path / "sheet.csv", out=out)
    return {"seconds": press(widget, widget.run)}


def finetune(viewer, path, out):
    widget = dock(viewer, "Fine-tune")
    widget.form.update(images=path, out=out, minutes=FINETUNE_MINUTES)
    return {"seconds": press(widget, widget.start)}


def synth(viewer, *_):
    widget = dock(viewer, "Synthetic vessels")
    return {"seconds": press(widget, widget.generate)}


def repeat(viewer, path, _):
    """Opening the widget, its first run, and twenty more."""
    figures = {"opening": best(lambda: dock(viewer, "Segment vessels")), "torch": "torch" in sys.modules}
    widget, memory = dock(viewer, "Segment vessels"), []
    opened(viewer, widget, path)
    widget.segment.run()
    figures["pause"] = wait(partial(measured, widget))
    for _ in range(20):
        press(widget, widget.segment.run, partial(measured, widget))
        gc.collect()
        memory.append(psutil.Process().memory_info().rss / 1e6)
    return figures | {"growth": memory[-1] - memory[0]}


if __name__ == "__main__":
    window = napari.Viewer()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(globals()[sys.argv[1]](window, Path(sys.argv[2]), Path(folder))))
    window.close()
