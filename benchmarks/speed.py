"""Time segmenting and measuring through Python, the command line and the widget, beside the paper's protocol.

    python benchmarks/speed.py [--device NAME] [--no-widget]

Each job is a process of its own, so that its peak memory is its own. Linux only.
With no screen, put `xvfb-run -a` first, or give --no-widget.
"""

import argparse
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

    scan = synth.sample("rsom", (140, 300, 300), 1, fraction=0.02).scan
    for name, (shape, size) in SCANS.items():
        io.write_tiff(folder / f"{name}.tif", mirrored(scan.repeat(20 // size[0], 0), shape), size)
    dense = synth.grow((140, 200, 200), synth.Vessels(fraction=0.25, touching=True), 1).mask
    io.write_tiff(folder / "dense.tif", mirrored(dense, (140, 600, 600)), (20, 20, 20))
    grey = Image.fromarray((mirrored(scan.max(0), (600, 900)).clip(0, 1) * 255).astype(np.uint8))
    grey.resize((3500, 2333)).save(folder / "picture.png")


def paper_window(_, device):
    """Seconds for one window of the paper's generator in its faster type, and the machine's GFLOP/s."""
    import torch

    from napari_vangan.inference import devices
    from napari_vangan.models.paper import PaperUNet

    device, network = devices.choose(device), PaperUNet().eval()

    @torch.inference_mode()
    def window(dtype, side):
        devices.place(network, device, dtype)
        volume = torch.randn(1, 1, side, side, side, device=device, dtype=dtype)
        return best(lambda: network(volume, None).cpu(), 3)

    seconds = min(window(dtype, 128) for dtype in {torch.float32, devices.fast_type(device)})
    matrix = torch.randn(3072, 3072, device=device, dtype=devices.fast_type(device))
    print(seconds, 2 * 3072**3 / best(lambda: (matrix @ matrix)[0, 0].item(), 3) / 1e9)


def direct_work(*_):
    """The fast generator's GFLOP for the scan, by direct convolution and with no halo."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from napari_vangan.models.fast import FastUNet

    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        FastUNet()(torch.zeros(1, 1, *SCANS["scan"][0]), torch.tensor([0]))
    print(counter.get_total_flops() / 1e9)


def segment(path, device):
    import napari_vangan as vg

    scan = vg.read(path)
    vg.segment(scan.data[:48, :48, :48] if "Z" in scan.axes else scan.data[:99, :99], device=device)
    print(best(lambda: vg.segment(scan, device=device), 2 if path.stem == "scan" else 1))


def segment_in_float32(path, _):
    """The path of processors without bfloat16."""
    import torch

    from napari_vangan.inference import devices

    devices.fast_type = lambda _: torch.float32
    segment(path, "cpu")


def measure(path, _):
    import napari_vangan as vg

    mask = vg.read(path)
    vg.measure(mask.data[:32, :32, :32], 20)
    print(best(lambda: vg.measure(mask)))


def process(*command):
    """What it printed, its wall time, and its peak memory in GB."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True)
    printed = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return printed, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def report(folder, device):
    def job(function, path=folder):
        printed, _, memory = process(__file__, "--device", device, "--job", function.__name__, path)
        return *map(float, printed.split()), memory

    def command(*words):
        return process("-m", "napari_vangan.cli", *words, "--out", folder / "out")[1:]

    job(make_files)
    command("segment", folder / "small.tif", "--device", device)  # compiles what is not yet cached
    print("| Job | Python | Peak memory | Command, file to results | Peak memory |\n|---|---|---|---|---|")
    times = {}
    for name in (*(f"{name}.tif" for name in SCANS), "picture.png", "dense.tif"):
        function, more = (measure, []) if name == "dense.tif" else (segment, ["--device", device])
        more += ["--voxel-size", 5, 5] * (name == "picture.png")
        row = times[name] = *job(function, folder / name), *command(function.__name__, folder / name, *more)
        print("| {} {} | {:.2f} s | {:.2f} GB | {:.1f} s | {:.2f} GB |".format(function.__name__, name, *row))
    (window, peak, _), (work, _) = job(paper_window), job(direct_work)
    python, _, whole, _ = times["scan.tif"]
    print(
        f"The paper's protocol: 961 × {window:.2f} s, which is {961 * window / python:.0f} times vg.segment"
    )
    print(f"vg.segment on the CPU in float32: {job(segment_in_float32, folder / 'scan.tif')[0]:.2f} s")
    print(f"vangan segment: {whole / python:.1f} times vg.segment")
    print(f"Direct convolution would be {work:.0f} GFLOP: {work / python / peak:.0%} of {peak:.0f} GFLOP/s")
    print(f"vangan --help: {process('-m', 'napari_vangan.cli', '--help')[1]:.2f} s", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--no-widget", action="store_true")
    parser.add_argument("--job", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        globals()[options.job[0]](Path(options.job[1]), options.device)
    else:
        with tempfile.TemporaryDirectory() as folder:
            report(Path(folder), options.device)
        for script in ["measure_speed.py", *["widget_speed.py"] * (not options.no_widget)]:
            subprocess.run([sys.executable, Path(__file__).with_name(script)], check=True)
