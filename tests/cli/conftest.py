from dataclasses import dataclass, replace

import pytest

from napari_vangan import io, synth
from napari_vangan.cli import main


@dataclass
class Ran:
    status: int
    out: str
    errors: list[str]


@pytest.fixture
def vangan(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        status = main([*line.split(), *map(str, more)])
        printed = capsys.readouterr()
        return Ran(status, printed.out, printed.err.splitlines())

    return run


@pytest.fixture(scope="session")
def sample():
    """Lifted off zero, so that all of its box is tissue beyond doubt."""
    made = synth.sample("rsom", (24, 48, 48), diameter=(4, 8), fraction=0.05)
    return replace(made, scan=made.scan + 0.01 * made.scan.max())


@pytest.fixture
def scan(tmp_path, sample):
    io.write_tiff(tmp_path / "scan.tif", sample.scan, sample.voxel_size)
    return tmp_path / "scan.tif"
