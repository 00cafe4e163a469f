"""Synthetic vessel networks, and simulated scans of them."""

from napari_vangan.synth.grammar import KINDS, Vessels, grow
from napari_vangan.synth.network import Network
from napari_vangan.synth.samples import Sample, sample, write_sample
from napari_vangan.synth.scanner import SCANNERS, Scanner, random_scanner
from napari_vangan.synth.simulation import simulate

__all__ = [
    "KINDS",
    "SCANNERS",
    "Network",
    "Sample",
    "Scanner",
    "Vessels",
    "grow",
    "random_scanner",
    "sample",
    "simulate",
    "write_sample",
]
