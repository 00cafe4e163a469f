import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In parallel runs a file's tests stay together, and so do all that open windows, which share a focus."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("qt" if "qapp" in item.fixturenames else item.path.stem))


@pytest.fixture(scope="session")
def data():
    """The folder of real and evaluation files."""
    if "VANGAN_DATA" not in os.environ:
        pytest.skip("VANGAN_DATA is not set")
    return Path(os.environ["VANGAN_DATA"])


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep tests away from the user's list of models."""
    monkeypatch.setenv("VANGAN_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(autouse=True)
def one_count_of_threads():
    """Parallel numba code, as in napari, changes one thread's OpenMP count, which sways torch's rounding."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(int(os.environ.get("OMP_NUM_THREADS") or torch.get_num_threads()))
