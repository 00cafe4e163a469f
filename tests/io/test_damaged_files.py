import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "fuzz_readers.py"


def test_a_seeded_sample_of_damaged_copies():
    trial = subprocess.run([sys.executable, SCRIPT, "--copies", "20"], capture_output=True, text=True)
    assert trial.returncode == 0, trial.stdout + trial.stderr
    assert "440 copies, 0 faults" in trial.stdout
