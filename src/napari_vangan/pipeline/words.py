"""A result in words, for the terminal and for a paper."""

from collections.abc import Mapping
from typing import Any

from napari_vangan import __version__
from napari_vangan.pipeline.result import Result
from napari_vangan.settings import Acquisition

MODALITY_NAMES = {"rsom": "RSOM", "pact": "PACT", "microscopy": "microscopy"}
METHODS = {  # by the number of axes
    3: (
        "the VAN-GAN method (Sweeney et al., 2024)",
        "Sweeney et al. (2024). Unsupervised segmentation of 3D microvascular photoacoustic images using "
        "deep generative learning. Advanced Science.",
    ),
    2: (
        "the VesselMorph method (Hu et al., 2023)",
        "Hu et al. (2023). VesselMorph: domain-generalized retinal vessel segmentation via shape-aware "
        "representation.",
    ),
}


def acquisition(result: Result) -> str:
    """How the scan was taken to be acquired and stored."""
    if result.segmentation is None:
        return "taken as a finished mask"
    if not (found := result.acquisition):
        return ""
    seen = f"{found.vessels} vessels, scale {found.scale:.3g}"
    if isinstance(found, Acquisition):
        return f"taken as {MODALITY_NAMES.get(found.modality, found.modality)}, depth {found.depth}, {seen}"
    return f"taken as a picture with {seen}"


def corrections(result: Result) -> str:
    added, removed = result.correction_counts
    return f"with your corrections: {added:,} voxels added, {removed:,} removed" * bool(added or removed)


def headline(summary: Mapping[str, Any]) -> str:
    counts = ", ".join(f"{key} {summary[key]:,.0f}" for key in ("components", "segments", "loops"))
    if not summary["segments"]:
        return counts
    length = summary["total_length_um"]
    total = f"{length / 1000:,.2f} mm" if length >= 1000 else f"{length:.3g} µm"
    return f"{counts}, length {total}, mean diameter {summary['mean_diameter_um']:.1f} µm"


def tissue(result: Result) -> str:
    thickness = result.summary.get("epidermis_thickness_um")
    return f"measured in the {result.tissue_description}" + (
        f"; epidermis {thickness:.0f} µm" if thickness else ""
    )


def methods(result: Result) -> str:
    """A paragraph for a paper's methods, and its reference."""
    settings, ndim = result.settings, len(result.scan.shape)
    program, reference = f"napari-vangan {__version__}", ""
    if result.segmentation is None:
        said = [f"A vessel mask was measured with {program}."]
    else:
        method, reference = METHODS[ndim]
        said = [
            f"Vessels were segmented with {program}, which implements {method} with weights that are not "
            f"those authors', using the model {result.model_name} (SHA-256 {str(result.model_hash)[:12]})."
        ]
        if isinstance(found := result.acquisition, Acquisition):
            said.append(
                f"The scan was taken as {MODALITY_NAMES.get(found.modality, found.modality)} with "
                f"{found.vessels} vessels, and with depth along {found.depth}."
            )
        elif found:
            said.append(
                f"The picture was taken to have {found.vessels} vessels, "
                f"and was segmented at a working scale of {found.scale:.3g}."
            )
        said.append(f"Voxels with a vessel probability above {settings.threshold:g} were taken as vessel.")
    if settings.min_size > 1:
        said.append(f"Objects of fewer than {settings.min_size} voxels were removed.")
    if result.edits is not None:
        added, removed = result.correction_counts
        said.append(f"By hand, {added:,} voxels were marked as vessel and {removed:,} as not vessel.")
    size = " × ".join(f"{side:.4g}" for side in result.measurements.voxel_size)
    said.append(f"The voxel size was {size} µm ({', '.join('zyx'[-ndim:])}).")
    said.append("The mask was thinned to its centrelines, which were pruned of spurs, smoothed and measured.")
    if result.depths.skin:
        by_hand = result.surface is not None or result.epidermis_base is not None
        how = "were set or corrected by hand" if by_hand else "were found by the model"
        said.append(f"The skin's surface and the epidermis {how}, and depth was counted from the surface.")
    said.append(f"Densities refer to the {result.tissue_description}.")
    said.append(f"Vessels up to {settings.small_vessel:g} µm across were counted as small.")
    return "\n\n".join(filter(None, [" ".join(said), reference])) + "\n"
