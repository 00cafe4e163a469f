"""Synthetic vessel networks, and simulated scans of them."""

from napari_vangan.synth.grammar import KINDS, Vessels
from napari_vangan.synth.growth import grow
from napari_vangan.synth.network import Network
from napari_vangan.synth.random_scanners import random_scanner, skin_scanner
from napari_vangan.synth.samples import Sample, sample, write_sample
from napari_vangan.synth.scanner import SCANNERS, Scanner
from napari_vangan.synth.simulation import simulate
from napari_vangan.synth.tissue import Tissue

__all__ = [
    "KINDS",
    "SCANNERS",
    "Network",
    "Sample",
    "Scanner",
    "Tissue",
    "Vessels",
    "grow",
    "random_scanner",
    "sample",
    "simulate",
    "skin_scanner",
    "write_sample",
]
