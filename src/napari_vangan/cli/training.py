"""`vangan finetune` and `vangan train`."""

from inspect import signature
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from napari_vangan.cli import console, options
from napari_vangan.errors import InputError
from napari_vangan.progress import Progress, Work, watched
from napari_vangan.settings import SETTINGS, checked_choice

Labels = Annotated[
    Path | None,
    Option(metavar="DIR", help="Masks, not paired with the scans. By default, vessels are grown."),
]
Diameters = Annotated[
    tuple[float, float] | None, Option(metavar="THIN WIDE", help="Of the grown vessels, in µm.")
]
Modality = Annotated[
    str, Option(metavar="|".join(SETTINGS["modality"].choices), help=SETTINGS["modality"].help)
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Fixes the random choices.")]
Steps = Annotated[int | None, Option(metavar="N", min=0, help="Stop after this many steps.")]
TRAINING_JOBS = {  # what each is called, and the options of its own
    "simulator": ("training on the simulator, with no folder of scans", ["start"]),
    "folder": (
        "unpaired training",
        ["labels", "preset", "modality", "voxel_size", "diameter", "noise", "reconstruction", "topology"],
    ),
    "vesselmorph": ("VesselMorph", ["synthetic", "start", "workers"]),
}


def finetune(
    images: Annotated[Path, Argument(help="A folder of scans. They need no labels.")],
    out: options.Out,
    labels: Labels = None,
    minutes: Annotated[float, Option(metavar="N", min=0, help="Wall time, preparation included.")] = 5,
    model: Annotated[str | None, Option(metavar="NAME", help="The model to start from.")] = None,
    modality: Modality = "auto",
    voxel_size: options.Size = None,
    diameter: Diameters = None,
    steps: Steps = None,
    seed: Seed = 0,
    device: options.Device = None,
) -> None:
    """Adapt a model to your own scans. The same command resumes a run that was stopped."""
    from napari_vangan.training import finetuning

    run_training(
        finetuning(
            images,
            out,
            labels=labels,
            minutes=minutes,
            model=model,
            modality=modality,
            voxel_size=options.voxel_size(voxel_size),
            diameters_um=diameter,
            steps=steps,
            seed=seed,
            device=device,
        )
    )


def train(
    out: options.Out,
    images: Annotated[
        list[Path] | None,
        Argument(help="A folder of scans; for vesselmorph, folders of NAME and NAME_truth pictures."),
    ] = None,
    model: Annotated[str, Option(metavar="vangan|vesselmorph", help="The method.")] = "vangan",
    start: Annotated[
        str | None, Option(metavar="NAME", help="With no folder, or for vesselmorph: a model to go on from.")
    ] = None,
    labels: Labels = None,
    preset: Annotated[str, Option(metavar="fast|paper", help="VAN-GAN's networks and protocol.")] = "fast",
    minutes: Annotated[
        float | None, Option(metavar="N", min=0, help="Stop after training this long.")
    ] = None,
    steps: Steps = None,
    modality: Modality = "auto",
    voxel_size: options.Size = None,
    diameter: Diameters = None,
    noise: Annotated[bool, Option(help="VAN-GAN's noise in the discriminators.")] = True,
    reconstruction: Annotated[bool, Option(help="VAN-GAN's SSIM term.")] = True,
    topology: Annotated[bool, Option(help="VAN-GAN's Dice and clDice term.")] = True,
    synthetic: Annotated[bool, Option(help="VesselMorph also learns from simulated pictures.")] = True,
    workers: Annotated[
        int,
        Option(metavar="N", min=0, help="Processes that make VesselMorph's pictures, to keep a GPU busy."),
    ] = 0,
    seed: Seed = 0,
    device: options.Device = None,
) -> None:
    """Train from random weights; with no folder, as the bundled VAN-GAN was. The same command resumes."""
    chosen, usual = dict(locals()), signature(train).parameters
    given = {name for name, value in chosen.items() if value != usual[name].default}
    from napari_vangan.models import catalog

    job = checked_choice("model", model, list(catalog.METHODS))
    job = job if job == "vesselmorph" else "folder" if images else "simulator"
    if stray := sorted(
        given - {"out", "images", "model", "minutes", "steps", "seed", "device", *TRAINING_JOBS[job][1]}
    ):
        names = ", ".join("--" + name.replace("_", "-") for name in stray)
        raise InputError(f"{names} would have no effect on {TRAINING_JOBS[job][0]}: leave that out.")
    if job == "vesselmorph":
        from napari_vangan.training.vesselmorph import training

        if not images:
            raise InputError("VesselMorph learns from labelled pictures: give their folder.")
        begin = catalog.resolve(start, 2) if start else None
        run_training(
            training(
                images,
                out,
                minutes=minutes,
                steps=steps,
                synthetic=synthetic,
                start=begin,
                workers=workers,
                seed=seed,
                device=device,
            )
        )
        return

    from napari_vangan.training import scratch
    from napari_vangan.training.objective import Objective

    objective = Objective(noise, reconstruction, topology)
    if not images:
        begin = catalog.resolve(start, 3) if start else None
        run_training(
            scratch.training_bundled(out, start=begin, minutes=minutes, steps=steps, seed=seed, device=device)
        )
        return
    if len(images) != 1:
        raise InputError("Unpaired training takes one folder of scans: give it.")
    run_training(
        scratch.training_unpaired(
            images[0],
            out,
            labels=labels,
            preset=preset,
            objective=objective,
            minutes=minutes,
            steps=steps,
            modality=modality,
            voxel_size=options.voxel_size(voxel_size),
            diameters_um=diameter,
            seed=seed,
            device=device,
        )
    )


def run_training(work: Work[Path]) -> None:
    from napari_vangan.training.reports import remarks

    def tell(step: Progress) -> None:
        for line in remarks(step.detail):
            console.say(line)

    path = console.run(watched(work, tell))
    console.say(f"Wrote {path}")
