import pytest

from napari_vangan import io, synth


@pytest.fixture(scope="session")
def samples():
    return [synth.sample("rsom", (24, 40, 40), seed, diameter=(4, 8), fraction=0.05) for seed in range(5)]


@pytest.fixture
def folder(tmp_path, samples):
    """Four scans of three subjects, and their sheet."""
    folder = tmp_path / "Jane Doe" / "scans"
    for name, sample in zip("abcd", samples, strict=False):
        io.write_tiff(folder / f"{name}.tif", sample.scan, sample.voxel_size)
    (folder / "sheet.csv").write_text(
        "file,subject,group\na.tif,m1,sham\nB,m1,sham\nc.tif,m2,drug\nd.tif,m3,drug\n"
    )
    return folder
