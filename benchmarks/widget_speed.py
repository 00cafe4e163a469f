"""Time the Segment widget in a real window, beside the same work done from Python.

    python benchmarks/widget_speed.py [--shape Z Y X] [--runs 20] [--cpu-time]

With no screen, put `xvfb-run -a` first. Drawing is then done by the CPU, which counts against the widget.
"""

import argparse
import gc
import statistics
import sys
import tempfile
import time
from pathlib import Path

import napari
import numpy as np
import psutil
from qtpy.QtCore import QEventLoop, QTimer

import napari_vangan as vg
from napari_vangan import synth


def wait(until):
    """Run the event loop until `until()`, and return the longest time for which it did not answer."""
    loop, timer, ticks = QEventLoop(), QTimer(), [time.perf_counter()]
    timer.timeout.connect(lambda: (ticks.append(time.perf_counter()), until() and loop.quit()))
    timer.start(5)
    loop.exec()
    timer.stop()
    return np.diff(ticks).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=3, default=(140, 600, 600))
    parser.add_argument("--runs", type=int, default=20, help="in a row on a small scan, watching memory")
    parser.add_argument("--cpu-time", action="store_true", help="for a computer that is busy with other work")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter

    def timed(act, *args):
        start = clock()
        act(*args)
        return clock() - start

    def press(button, until=lambda: True):
        button()
        pause = wait(lambda: not widget.runner.busy and until())
        if widget.status.property("tone") == "error":
            raise SystemExit(widget.status.text())
        return pause

    def settle():
        wait(lambda: widget.measure.current)

    small = synth.sample("rsom", (options.shape[0], 200, 200)).scan
    scan = np.pad(
        small, [(0, max(n - m, 0)) for n, m in zip(options.shape, small.shape, strict=True)], "symmetric"
    )
    scan = scan[tuple(map(slice, options.shape))]
    viewer = napari.Viewer()
    viewer.add_image(small[:48, :96, :96], scale=(20, 20, 20), units="um")
    seconds = timed(viewer.window.add_plugin_dock_widget, "napari-vangan", "Segment vessels")
    widget = viewer.window.add_plugin_dock_widget("napari-vangan", "Segment vessels")[1]
    print(f"Opening the widget: {seconds:.2f} s; torch imported: {'torch' in sys.modules}")
    pause = press(widget.segment.run, lambda: widget.measure.current)
    print(f"Longest pause of the window in the first run, loading torch included: {pause:.2f} s")

    memory = []
    for _ in range(options.runs):
        press(widget.segment.run, lambda: widget.measure.current)
        gc.collect()
        memory.append(psutil.Process().memory_info().rss / 1e6)
    if memory:
        print(f"Memory after each of {options.runs} runs (MB):", *(f"{each:.0f}" for each in memory))

    rounds = []
    for _ in range(3):
        viewer.layers.clear()
        viewer.add_image(scan, name="scan", scale=(20, 20, 20), units="um")
        wait(lambda: True)
        rounds.append((timed(vg.segment, scan, 20), timed(press, widget.segment.run), timed(settle)))
    python, whole, later = np.median(rounds, axis=0)
    print(f"Segment {scan.shape}: Python {python:.2f} s, widget {whole:.2f} s ({whole / python - 1:+.0%})")
    print(f"Skeleton and table on screen: {later:.2f} s later")

    mask = viewer.layers["scan mask"]
    step = statistics.median(timed(widget.threshold.slider.setValue, value) for value in range(30, 70, 2))
    settle()
    plain = viewer.add_labels(np.array(mask.data), scale=mask.scale, units=mask.units)
    assign = lambda value: setattr(plain, "data", mask.probabilities > value)  # noqa: E731
    naive = statistics.median(timed(assign, value / 100) for value in range(30, 70, 2))
    viewer.layers.remove(plain)
    print(f"Slider step: {step * 1e3:.1f} ms; whole volume: {naive * 1e3:.1f} ms ({naive / step:.1f}×)")

    viewer.scene.camera.zoom = np.sqrt(np.prod(viewer.canvas.size)) / (128 * 20)
    preview = min(timed(press, widget.segment.preview) for _ in range(2))
    print(f"Preview of 128 × 128 pixels' area: {preview:.2f} s ({preview / whole:.0%} of the whole scan)")
    with tempfile.TemporaryDirectory() as folder:
        print(f"Export: {timed(press, lambda: widget.measure.export(Path(folder))):.2f} s")
    viewer.close()


if __name__ == "__main__":
    main()
