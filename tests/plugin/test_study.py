import numpy as np
import pandas as pd
import pytest

from napari_vangan import io
from napari_vangan.plugin.study import StudyWidget

SHEET = (
    "file,Tier,group,weight\nanna.tif,1,sham,20\nbert.tif,2,sham,21\ncleo.tif,1,drug,22\ndora.tif,2,drug,23\n"
)
SECRETS = ("anna", "bert", "cleo", "dora", "sham", "drug")


@pytest.fixture
def fill(make, wait, tmp_path):
    """Four masks and their sheet, in a new widget."""
    z, y, _ = np.indices((16, 24, 32))
    for at, name in enumerate(SECRETS[:4]):
        io.write_tiff(
            tmp_path / "scans" / f"{name}.tif", (z - 6) ** 2 + (y - 12) ** 2 <= 5 + 3 * at, (20, 20, 20)
        )
    (tmp_path / "sheet.csv").write_text(SHEET)

    def fill():
        widget = make(StudyWidget)
        widget.setup.files.folder.value = tmp_path / "scans"
        widget.setup.files.sheet.value = tmp_path / "sheet.csv"
        wait(widget, lambda: not widget.preview_timer.isActive())
        return widget

    return fill


@pytest.fixture
def ran(fill, wait):
    widget = fill()
    list(widget.setup.columns.fields())[1].value = "subject"
    widget.setup.primary.value = ["components"]
    widget.run_button.click()
    wait(widget)
    assert widget.status.text().endswith("The report is ready.")
    return widget


def test_the_design_is_shown_before_a_run_and_follows_the_columns(fill, wait):
    widget = fill()
    assert "no column is the subject" in widget.status.text()
    assert widget.setup.columns_fold.isExpanded()
    columns = {field.label: field for field in widget.setup.columns.fields()}
    columns["Tier"].value = "subject"
    wait(widget, lambda: widget.setup.design.lines)
    assert {"• Group drug: 2 subjects, 2 scans (1, 2)", "• Columns ignored: weight"} <= set(
        widget.setup.design.lines
    )
    assert (widget.status.text(), columns["weight"].current_choice) == ("", "Automatic: ignore")
    assert not widget.setup.paired.native.isHidden()
    assert not widget.setup.files.out.value.exists()


def test_a_study_is_offered_again_as_it_was_run(ran, fill, wait):
    assert tuple(ran.result.comparisons.loc[0, ["metric", "endpoint"]]) == ("components", "primary")
    again = fill()
    assert "• Primary endpoints: components" in again.setup.design.lines
    again.run_button.click()
    wait(again)
    assert again.result.reused == 4


def test_a_blind_review_is_saved_as_it_goes_and_reaches_the_report(ran, viewer, wait, qtbot):
    page, controls, out = ran.review, ran.review.controls, ran.result.report.parent

    def press(button):
        button.click()
        wait(ran)

    def words():
        rows = [page.list.topLevelItem(row).text(column) for row in range(4) for column in range(3)]
        return " ".join(
            [*rows, *(layer.name for layer in viewer.layers), controls.title.text(), page.detail.text()]
        )

    press(page.next)
    assert viewer.layers and not any(secret in words() for secret in SECRETS)
    first, second, third = (scan.entry for scan in page.scans[:3])
    mask = next(layer for layer in viewer.layers if layer.name.endswith("mask"))
    mask.n_edit_dimensions, mask.brush_size = 3, 4
    mask.paint((13, 3, 16), 1)
    painted = page.opened.result.edits
    qtbot.waitUntil((out / f"{first.name}_corrections.tif").exists, timeout=60_000)
    press(controls.accept)
    press(controls.exclude)
    assert (page.at, "why" in controls.title.text()) == (1, True)
    controls.reason.value = "out of focus"
    press(controls.exclude)
    assert (page.at, (out / "review.json").exists()) == (2, True)
    press(controls.previous)
    assert controls.reason.value == "out of focus"
    press(controls.previous)
    assert painted.any() and np.array_equal(page.opened.result.edits, painted)

    assert ran.run_button.text() == "Update report"
    press(ran.run_button)
    assert (ran.result.reused, len(viewer.layers)) == (3, 0)
    summary = pd.read_csv(out / "summary.csv", index_col="scan")
    assert (summary.loc[first.name, "components"], summary.loc[third.name, "components"]) == (2, 1)
    assert summary.loc[second.name, "review"] == "excluded: out of focus"
    page.names.value = True
    assert all(secret in words() for secret in SECRETS)
