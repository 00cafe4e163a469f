"""`vangan demo` and `vangan synth`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from napari_vangan.cli import console, options, scans, screen
from napari_vangan.errors import InputError

DEMO_FOLDER = Path("vangan-demo")


def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the sample and its results here, and open no window.")
    ] = None,
) -> None:
    """Open napari on a sample scan, segmented. With no screen, write its results to a folder."""
    if out is None and not screen.has_screen():
        out = DEMO_FOLDER
        console.say(f"There is no screen for napari's window, so the results go in {out.resolve()}")
    if out is None:
        screen.check_qt()
        from napari_vangan.plugin.demo import show

        show()
    else:
        scans.segment([_write_sample(out, "sample", "tumour")], out)


def synth(
    out: options.Out,
    modality: Annotated[
        str, Option(metavar="rsom|skin|tumour|pact|microscopy", help="The scan to simulate.")
    ] = "rsom",
    count: Annotated[int, Option(metavar="N", min=1, help="How many scans to make.")] = 1,
    seed: Annotated[
        int, Option(metavar="N", min=0, help="That of the first scan; the next ones count up.")
    ] = 0,
    shape: Annotated[tuple[int, int, int], Option(metavar="Z Y X", help="In voxels.")] = (96, 192, 192),
    kind: Annotated[
        str | None, Option(metavar="tree|tumour|capillaries|strings|tangle", help="The network.")
    ] = None,
    diameter: Annotated[
        tuple[float, float] | None, Option(metavar="THIN WIDE", help="The range of diameters, in voxels.")
    ] = None,
    fraction: Annotated[
        float | None, Option(metavar="F", help="The share of the volume that is vessel.")
    ] = None,
    loops: Annotated[
        float | None, Option(metavar="F", help="The share of free ends that join a vessel.")
    ] = None,
    melanin: Annotated[
        float | None, Option(metavar="F", min=0, help="For skin and tumour: 0.3 is light skin, and 4 dark.")
    ] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="The start of the files' names.")] = None,
) -> None:
    """Make synthetic vessel networks, with simulated scans of them."""
    chosen = {"kind": kind, "diameter": diameter, "fraction": fraction, "loops": loops, "melanin": melanin}
    vessels = {key: value for key, value in chosen.items() if value is not None}
    for number in range(seed, seed + count):
        path = _write_sample(
            out, f"{name or modality}_{number}", modality, shape=shape, seed=number, **vessels
        )
        console.say(f"Wrote {path}, with its true mask and graph")


def _write_sample(folder: Path, name: str, modality: str, **choices: Any) -> Path:
    from napari_vangan import synth
    from napari_vangan.pipeline.store import safe_stem

    name = safe_stem(name)
    if not (folder / f"{name}_truth_graph.csv").exists():  # only a synthetic scan has one
        for path in (folder / f"{name}.tif", folder / f"{name}_truth.tif"):
            if path.exists():
                raise InputError(f"{path} is not a sample, and would be replaced: choose another folder.")
    return synth.write_sample(synth.sample(modality, **choices), folder, name)[0]
