"""Feed damaged copies of small files to the readers, under a cap on time and memory.

Each copy must give a result or a one-line InputError. A copy that is cut short, or whose format has a
checksum, must never give a different result.

    python benchmarks/fuzz_readers.py [--copies 200] [--seed 0] [--keep FOLDER]
"""

import argparse
import multiprocessing
import shutil
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from napari_vangan import InputError, io

SECONDS = 20
MEMORY = 2 * 2**30  # of address space, where the system can cap it
SHAPE = (4, 18, 20)
CHECKSUMMED = ("v7.mat", "packed.nii.gz", "picture.png", "outlines.zip")
EXTREMES = (b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\x01\0\0\0", b"9999")


def write_originals(folder: Path) -> list[Path]:
    import h5py
    import nibabel
    import nrrd
    import roifile
    import SimpleITK as sitk
    import tifffile
    from PIL import Image
    from scipy.io import savemat

    stack = (np.random.default_rng(0).random(SHAPE) ** 8 * 255).astype(np.uint8)
    planes = [Image.fromarray(plane) for plane in stack]
    grey = {"photometric": "minisblack"}
    outline = roifile.ImagejRoi.frompoints([[2.5, 2], [15, 3], [9, 16]], name="outline", z=1)

    def v73(path: Path) -> None:
        with h5py.File(path, "w", userblock_size=512) as file:
            file.create_dataset("R", data=stack.T.astype("f4"), compression="gzip")

    def ome_zarr(path: Path) -> None:
        with io.ome_zarr(path, SHAPE, "u1", (4, 20, 20)) as out:
            out[:] = stack

    def slices(path: Path) -> None:
        for index, plane in enumerate(stack):
            io.write_tiff(path / f"z{index}.tif", plane, (20, 20))

    def hdf5(path: Path) -> None:
        with h5py.File(path, "w") as file:
            file.create_dataset("scans/image", data=stack, compression="gzip")

    def itk(path: Path) -> None:
        image = sitk.GetImageFromArray(stack)
        image.SetSpacing((0.02, 0.02, 0.004))
        sitk.WriteImage(image, path)

    writers: dict[str, Callable[[Path], Any]] = {
        "imagej.tif": lambda path: io.write_tiff(path, stack, (4, 20, 20)),
        "mask.tif": lambda path: io.write_tiff(path, stack > 99, (4, 20, 20)),
        "stack.ome.tif": lambda path: tifffile.imwrite(path, stack, metadata={"axes": "ZYX"}, **grey),
        "big_tiled.tif": lambda path: tifffile.imwrite(
            path, stack, bigtiff=True, byteorder=">", tile=(16, 16), compression="zstd", **grey
        ),
        "by_page.tif": lambda path: [tifffile.imwrite(path, plane, append=True) for plane in stack],
        "lzw.tif": lambda path: planes[0].save(
            path, save_all=True, append_images=planes[1:], compression="tiff_lzw"
        ),
        "slices": slices,
        "v5.mat": lambda path: savemat(path, {"dz": 3, "R": stack}),
        "v7.mat": lambda path: savemat(path, {"R_flat_LF": stack, "R_flat_HF": stack}, do_compression=True),
        "v73.mat": v73,
        "plain.nii": lambda path: nibabel.save(nibabel.Nifti1Image(stack, np.eye(4)), path),
        "packed.nii.gz": lambda path: nibabel.save(nibabel.Nifti1Image(stack, np.eye(4)), path),
        "stack.ome.zarr": ome_zarr,
        "stack.h5": hdf5,
        "stack.npy": lambda path: np.save(path, stack),
        "stack.nrrd": lambda path: nrrd.write(str(path), stack),
        "stack.mha": itk,
        "frames.dcm": itk,
        "picture.png": planes[0].save,
        "picture.jpg": planes[0].convert("RGB").save,
        "outline.roi": outline.tofile,
        "outlines.zip": lambda path: roifile.roiwrite(path, [outline]),
    }
    for name, write in writers.items():
        write(folder / name)
    return [folder / name for name in writers]


def damage(original: Path, copy: Path, rng: np.random.Generator) -> bool:
    """Spoil a copy of the file, or one file in a copy of the folder. True if it was only cut short."""
    if original.is_dir():
        shutil.copytree(original, copy)
        files = sorted(file for file in copy.rglob("*") if file.is_file())
        target = files[rng.integers(len(files))]
    else:
        target = Path(shutil.copy(original, copy))
    content = bytearray(target.read_bytes())
    kind = rng.choice(["cut", "bytes", "extremes", "zeroed", "shifted"], p=[0.2, 0.35, 0.25, 0.1, 0.1])
    for _ in range(rng.integers(1, 5) if kind in ("bytes", "extremes") else 1):
        at = int(rng.integers(len(content) if rng.random() < 0.5 else min(len(content), 400)))
        if kind == "cut":
            del content[at:]
        elif kind == "bytes":
            content[at] = rng.integers(256)
        elif kind == "extremes":
            content[at & ~1 : (at & ~1) + 4] = EXTREMES[rng.integers(len(EXTREMES))]
        elif kind == "zeroed":
            content[at : at + 64] = bytes(len(content[at : at + 64]))
        else:
            del content[at : at + int(rng.integers(1, 9))]
    target.write_bytes(content)
    return kind == "cut"


def contents(path: Path, lazy: bool) -> tuple[np.ndarray, Any]:
    if path.suffix in (".roi", ".zip"):
        return io.read_region(path, SHAPE), None
    scan = io.read(path, lazy=lazy)
    return np.array(
        scan.data[..., :64, :64, :64] if scan.data.ndim > 2 else scan.data[:64, :64]
    ), scan.voxel_size


def outcome(original: Path, copy: Path, was_cut: bool, lazy: bool) -> str:
    try:
        data, voxel_size = contents(copy, lazy)
    except InputError as error:
        if isinstance(error.__cause__, MemoryError):
            return "refused at the memory cap"
        return "refused" if "\n" not in str(error) else "FAULT: several lines"
    except Exception as error:
        return f"FAULT: {error!r:.80}"
    if was_cut or original.name in CHECKSUMMED:
        whole, whole_size = contents(original, lazy)
        if voxel_size != whole_size or not np.array_equal(data, whole):
            return "FAULT: read as something else"
    return "read"


def serve(pipe: Any) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    warnings.simplefilter("ignore")
    while job := pipe.recv():
        pipe.send(outcome(*job))


class Reader:
    """Reads in another process, so that a crash or a hang is counted rather than fatal."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        self.pipe.send(None)
        self.process.join()

    def read(self, *job: Any) -> str:
        self.pipe.send(job)
        try:
            if self.pipe.poll(SECONDS):
                return self.pipe.recv()
            fault = f"FAULT: over {SECONDS} s"
        except (EOFError, OSError):
            fault = "FAULT: crashed"
        self.process.kill()
        self.start()
        return fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=200, help="of each kind of file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the copies that show a fault")
    options = parser.parse_args()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    slowest, reader = 0.0, Reader()
    with tempfile.TemporaryDirectory() as folder:
        for kind, original in enumerate(write_originals(Path(folder))):
            if any(reader.read(original, original, False, lazy) != "read" for lazy in (False, True)):
                counts[original.name]["FAULT: the undamaged file was not read"] += 1
            for number in range(options.copies):
                copy = original.with_name(f"{number}_{original.name}")
                was_cut = damage(original, copy, np.random.default_rng([options.seed, kind, number]))
                start = time.perf_counter()
                result = reader.read(original, copy, was_cut, number % 3 == 0)
                slowest = max(slowest, time.perf_counter() - start)
                counts[original.name][result] += 1
                if options.keep and result not in ("read", "refused"):
                    options.keep.mkdir(parents=True, exist_ok=True)
                    shutil.move(copy, options.keep / copy.name)
        reader.stop()
    total = sum(counts.values(), Counter[str]())
    for name, results in {**counts, "all": total}.items():
        print(f"{name:16}", ", ".join(f"{count} {result}" for result, count in sorted(results.items())))
    faults = sum(count for result, count in total.items() if result.startswith("FAULT"))
    print(f"{total.total()} copies, {faults} faults; the slowest took {slowest:.1f} s")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
