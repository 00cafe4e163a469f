"""Each page's ```python blocks run in order, in a folder that holds scan.tif and scan_truth.tif."""

import re
from pathlib import Path

import pytest

import napari_vangan
from napari_vangan import synth
from napari_vangan.cli.options import flag
from napari_vangan.settings import SETTINGS

ROOT = Path(__file__).parents[1]
EXAMPLES = {
    page.name: code
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (code := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL))
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    synth.write_sample(synth.sample("rsom", (32, 64, 64), diameter=(4, 10), fraction=0.05), tmp_path, "scan")
    exec("\n".join(EXAMPLES[page]), {})


def test_the_manual_has_every_setting_and_public_name():
    options, reference = (
        (ROOT / "docs" / page).read_text("utf-8") for page in ("command-line.md", "reference.md")
    )
    assert [name for name in SETTINGS if f"| `{flag(name)}" not in options] == []
    assert set(re.findall(r"^::: napari_vangan\.(\w+)", reference, re.MULTILINE)) == set(
        napari_vangan.__all__
    )
