"""Time every job through Python, the command line and the widgets, beside the paper's protocol.

    python benchmarks/speed.py [--device NAME] [--no-widget]

Each job is a process of its own, so that its peak memory is its own. Linux only.
With no screen, put `xvfb-run -a` first, or give --no-widget.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCANS = {
    "small": ((96, 192, 192), (20, 20, 20)),
    "scan": ((140, 600, 600), (20, 20, 20)),
    "native": ((700, 600, 600), (4, 20, 20)),
}
FINETUNE_MINUTES = 0.5


def best(act, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        act()
        times.append(time.perf_counter() - start)
    return min(times)


def make_files(folder, _):
    import numpy as np
    from PIL import Image

    from napari_vangan import io, synth

    def mirrored(array, shape):
        array = array[tuple(map(slice, shape))]
        return np.pad(array, [(0, n - m) for n, m in zip(shape, array.shape, strict=True)], "symmetric")

    scan, truth = (sample := synth.sample("rsom", (140, 300, 300), 1, fraction=0.02)).scan, sample.mask
    io.write_tiff(folder / "scan_truth.tif", mirrored(truth, SCANS["scan"][0]), (20, 20, 20))
    for number in range(8):
        io.write_tiff(
            folder / "group" / f"{number}.tif", synth.sample("rsom", seed=number).scan, (20, 20, 20)
        )
    sheet = ["file,subject,group", *(f"{number}.tif,{number},{'ab'[number % 2]}" for number in range(8))]
    (folder / "group" / "sheet.csv").write_text("\n".join(sheet))
    for name, (shape, size) in SCANS.items():
        io.write_tiff(folder / f"{name}.tif", mirrored(scan.repeat(20 // size[0], 0), shape), size)
    dense = synth.grow((140, 200, 200), synth.Vessels(fraction=0.25, touching=True), 1).mask
    io.write_tiff(folder / "dense.tif", mirrored(dense, (140, 600, 600)), (20, 20, 20))
    grey = Image.fromarray((mirrored(scan.max(0), (600, 900)).clip(0, 1) * 255).astype(np.uint8))
    grey.resize((3500, 2333)).save(folder / "picture.png")
    return {}


def paper_window(_, device):
    """Seconds for one window of the paper's generator in its faster type."""
    import torch

    from napari_vangan.inference import devices
    from napari_vangan.models.paper import PaperUNet

    device, network = devices.choose(device), PaperUNet().eval()

    @torch.inference_mode()
    def window(dtype, side):
        devices.place(network, device, dtype)
        volume = torch.randn(1, 1, side, side, side, device=device, dtype=dtype)
        return best(lambda: network(volume, None).cpu(), 3)

    return {"seconds": min(window(dtype, 128) for dtype in {torch.float32, devices.fast_type(device)})}


def segment(path, device):
    import napari_vangan as vg

    scan = vg.read(path)
    vg.segment(scan.data[:48, :48, :48] if "Z" in scan.axes else scan.data[:99, :99], device=device)
    return {"seconds": best(lambda: vg.segment(scan, device=device), 3 if path.stem == "scan" else 1)}


def segment_in_float32(path, _):
    """The path of processors without bfloat16."""
    import torch

    from napari_vangan.inference import devices

    devices.fast_type = lambda _: torch.float32
    return segment(path, "cpu")


def segment_without_winograd(path, _):
    """In float32, with torch's own convolutions."""
    from napari_vangan.models.winograd import convolution

    convolution.MIN_VOXELS = float("inf")
    return segment_in_float32(path, _)


def measure(path, _):
    import napari_vangan as vg

    mask = vg.read(path)
    vg.measure(mask.data[:32, :32, :32], 20)
    return {"seconds": best(lambda: vg.measure(mask))}


def study(path, device):
    import napari_vangan as vg

    out = path.with_name("studied")
    return {"seconds": best(lambda: vg.run_study(path, out, sheet=path / "sheet.csv", device=device))}


def finetune(path, device):
    import napari_vangan as vg

    out = path.with_name("tuned")
    return {"seconds": best(lambda: vg.finetune(path, out, minutes=FINETUNE_MINUTES, device=device))}


def synth(*_):
    from napari_vangan.synth import sample

    return {"seconds": best(lambda: sample("rsom"))}


def process(*command):
    """What it printed, its wall time, and its peak memory in GB."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True)
    printed = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return printed, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def report(folder, device, widgets):
    def figures(*command):
        printed, _, memory = process(*command)
        return {"memory": memory} | json.loads(printed)

    def python(job, name=""):
        return figures(__file__, "--device", device, "--job", job, folder / name)

    def widget(job, name):
        return figures(Path(__file__).with_name("widget_speed.py"), job, folder / name) if widgets else {}

    def command(*words):
        out = Path(tempfile.mkdtemp(dir=folder), "out")  # in a used one, earlier results would be reused
        _, seconds, memory = process("-m", "napari_vangan.cli", *words, "--out", out)
        return {"seconds": seconds, "memory": memory}

    def row(job, name, *ways):
        cells = ("{seconds:.2f} s, {memory:.2f} GB".format(**way) if way else "" for way in ways)
        print("|", " | ".join([f"{job} {name}", *cells]), "|", flush=True)
        return ways

    python("make_files")
    on = ("--device", device)
    command("segment", folder / "small.tif", *on)  # compiles what is not yet cached
    print("| Job | Python | Command | Widget |\n|---|---|---|---|")
    jobs = [("segment", f"{name}.tif", on) for name in SCANS] + [
        ("segment", "picture.png", (*on, "--voxel-size", 5, 5)),
        ("measure", "dense.tif", ()),
        ("study", "group", (*on, "--sheet", folder / "group" / "sheet.csv")),
        ("finetune", "group", (*on, "--minutes", FINETUNE_MINUTES)),
    ]
    rows = {
        name: row(job, name, python(job, name), command(job, folder / name, *more), widget(job, name))
        for job, name, more in jobs
    }
    row("synth", "", python("synth"), command("synth"), widget("synth", ""))
    row("evaluate", "scan.tif", {}, command("evaluate", folder / "scan.tif", *on), {})

    alone, whole, shown = rows["scan.tif"]
    alone, window = alone["seconds"], python("paper_window")["seconds"]
    print(f"The paper's protocol: 961 × {window:.2f} s, which is {961 * window / alone:.0f} times vg.segment")
    for job in ("segment_in_float32", "segment_without_winograd"):
        print(f"On the CPU, {job.replace('_', ' ')}: {python(job, 'scan.tif')['seconds']:.2f} s")
    print(f"vangan segment: {whole['seconds'] / alone:.1f} times vg.segment")
    print(f"vangan --help: {process('-m', 'napari_vangan.cli', '--help')[1]:.2f} s", flush=True)
    if widgets:
        print(f"The widget, beside vg.segment in the same process: {shown['to_python'] - 1:+.0%}")
        print(f"Preview: {shown['preview'] / shown['seconds']:.0%} of the whole scan")
        print(f"Slider step: {shown['whole_step'] / shown['slider']:.0f} times as fast as the whole volume")
        for name, (_, _, steps) in rows.items():
            for step in ("preview", "slider", "skeleton", "export", "cut", "join", "delete"):
                if step in steps:
                    print(f"Widget, {name}, {step}: {steps[step]:.3f} s")
        print(
            "Opening the widget: {opening:.2f} s; torch imported: {torch}. Longest pause in its first run: "
            "{pause:.2f} s. Growth in 20 more: {growth:.0f} MB".format(**widget("repeat", "small.tif")),
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--no-widget", action="store_true")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        print(json.dumps(globals()[options.job[0]](Path(options.job[1]), options.device)))
    else:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["VANGAN_HOME"] = folder  # the fine-tuned models are not to be listed
            report(Path(folder), options.device, not options.no_widget)
        subprocess.run([sys.executable, Path(__file__).with_name("measure_speed.py")], check=True)
