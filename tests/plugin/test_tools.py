"""Join, Cut, Delete and Next in a real window, with mouse and key events sent to its canvas."""

import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from scipy import ndimage

from napari_vangan.plugin import placement
from napari_vangan.plugin.segment.widget import SegmentWidget

ENDS = (8, 12, 21), (8, 12, 35)  # of the gap
TRUNK, BRANCH = (16, 30, 12), (16, 44, 40)
Key, Modifier = Qt.Key, Qt.KeyboardModifier


def vessels():
    """A straight vessel that fades for 12 voxels, and a trunk with a branch, in a shallower slice."""
    z, y, x = np.ogrid[:24, :56, :60]
    straight = ((z - 8) ** 2 + (y - 12) ** 2 <= 9) * np.where((x > 22) & (x < 34), 0.4, 1)
    tee = ((z - 16) ** 2 + (y - 30) ** 2 <= 9) | ((z - 16) ** 2 + (x - 40) ** 2 <= 6) & (y > 30)
    scan = ndimage.gaussian_filter(np.maximum(straight, tee), 0.7).astype(np.float32)
    return scan + np.random.default_rng(0).uniform(0.009, 0.011, scan.shape).astype(np.float32)


class User:
    def __init__(self, viewer, widget):
        self.viewer, self.widget = viewer, widget
        self.mask = widget.chosen.session.mask_layer
        self.canvas = viewer.window._qt_viewer.canvas

    @property
    def pieces(self):
        return ndimage.label(self.mask.data, np.ones((3, 3, 3)))[1]

    def point_at(self, voxel):
        """The pixel that shows a voxel. In 2D, the user first steps to its slice."""
        if self.viewer.dims.ndisplay == 2:
            placement.show_slice(self.viewer, self.mask, 0, voxel[0])
        QApplication.processEvents()
        world = placement.to_world(self.viewer, self.mask, voxel)[list(self.viewer.dims.displayed)]
        x, y, _, w = self.canvas.view.scene.node_transform(self.canvas.view.canvas.scene).map(world[::-1])
        return QPoint(round(x / w), round(y / w))

    def click(self, voxel, modifier=Modifier.NoModifier):
        QTest.mouseClick(self.canvas.native, Qt.MouseButton.LeftButton, modifier, self.point_at(voxel))
        QApplication.processEvents()

    def drag(self, start, stop):
        start, stop = self.point_at(start), self.point_at(stop)
        QTest.mousePress(self.canvas.native, Qt.MouseButton.LeftButton, pos=start)
        for share in (0.3, 0.6, 1):
            QTest.mouseMove(self.canvas.native, start + (stop - start) * share)
            QTest.qWait(30)  # napari drops moves that come too quickly
        QTest.mouseRelease(self.canvas.native, Qt.MouseButton.LeftButton, pos=stop)

    def press(self, key, modifier=Modifier.NoModifier):
        QTest.keyClick(self.canvas.native, key, modifier)


@pytest.fixture(params=[2, 3], ids=["2D", "3D"])
def user(request, make_napari_viewer, model, wait):
    viewer = make_napari_viewer(show=True)
    viewer.window.resize(1366, 738)
    widget = SegmentWidget(viewer)
    viewer.window.add_dock_widget(widget)
    viewer.add_image(vessels(), name="scan", scale=(18, 20, 20), translate=(0, 300, -200), units="um")
    widget.segment.run()
    wait(widget, lambda: widget.chosen.jobs.up_to_date)
    viewer.dims.ndisplay = request.param
    viewer.reset_view()
    if request.param == 3:
        viewer.scene.camera.set_view_direction((1, 0.3, -0.3), (0, -1, 0))
    yield User(viewer, widget)
    widget.runner.cancel()


def test_join_cut_and_delete_with_undo_and_redo(user, wait):
    before, step = user.mask.data.copy(), user.widget.correct
    assert user.pieces == 3
    user.press(Key.Key_J)
    assert step.buttons["join"].isChecked()
    user.click(ENDS[0])
    assert "other end" in step.hint.text()
    user.click(ENDS[1])
    assert (user.pieces, user.mask.data[8, 12, 23:34].all()) == (2, True), user.widget.status.text()

    step.buttons["cut"].click()
    user.click(TRUNK)
    assert (user.pieces, user.mask.data[TRUNK]) == (3, 0)

    user.press(Key.Key_D)
    user.click(BRANCH)
    assert not user.mask.data[16, 36:].any()
    assert user.mask.data[16, 30, 20:].all()
    user.click((16, 30, 30), Modifier.ShiftModifier)
    assert not user.mask.data[13:, :, 16:].any()
    wait(user.widget, lambda: user.widget.chosen.jobs.up_to_date)
    assert user.widget.chosen.jobs.measured.result.summary["components"] == user.pieces == 2

    after = user.mask.data.copy()
    for _ in range(4):
        user.press(Key.Key_Z, Modifier.ControlModifier)
    assert np.array_equal(user.mask.data, before)
    for _ in range(4):
        step.buttons["redo"].click()
    assert np.array_equal(user.mask.data, after)


def test_a_drag_or_a_miss_changes_nothing_and_escape_ends_the_tool(user):
    user.press(Key.Key_D)
    user.click((16, 52, 5))
    assert user.widget.status.property("tone") == "error"
    user.drag(TRUNK, (16, 30, 25))
    user.press(Key.Key_Escape)
    user.click(TRUNK)
    assert user.mask.history.empty
    assert not user.widget.correct.buttons["delete"].isChecked()


def test_next_shows_the_gap_and_one_key_mends_it(user, wait):
    tools = user.widget.chosen.tools
    user.press(Key.Key_N)
    wait(user.widget, lambda: tools.proposal)
    assert tools.proposal.kind == "gap"
    assert user.widget.correct.hint.text() == tools.proposal.text
    centre = user.canvas.native.rect().center()
    assert (user.point_at((8, 12, 28)) - centre).manhattanLength() < 80
    while tools.proposal:  # skipping changes nothing, and the list then starts again
        user.press(Key.Key_N)
    assert user.mask.history.empty
    user.press(Key.Key_N)
    wait(user.widget, lambda: tools.proposal)
    user.press(Key.Key_A)
    assert user.pieces == 2


@pytest.mark.parametrize("user", [2], indirect=True)
def test_the_eraser_ends_a_tool_and_its_stroke_is_one_step(user):
    user.press(Key.Key_C)
    user.mask.mode = "erase"
    user.drag(TRUNK, (16, 30, 25))
    assert user.widget.chosen.tools.tool is None
    assert (user.mask.history.values[16, 26:35, 12:25] == 2).all()
    user.mask.undo()
    assert user.mask.history.empty


@pytest.mark.parametrize("user", [2], indirect=True)
def test_closing_the_widget_puts_the_tools_away(user):
    user.press(Key.Key_D)
    user.widget.measure.table_button.click()
    user.viewer.window.remove_dock_widget(user.widget)
    user.click(TRUNK)
    user.press(Key.Key_D)
    user.click(TRUNK)
    assert user.mask.history.empty
    assert not user.viewer.window.dock_widgets


def test_the_sholl_centre_is_picked_with_a_click(user, wait):
    user.widget.measure.sholl_button.click()
    user.click(TRUNK)
    wait(user.widget, lambda: "scan Sholl centre" in user.viewer.layers)
    assert np.allclose(user.viewer.layers["scan Sholl centre"].data, [TRUNK], atol=2)
    assert user.widget.measure.details.sholl.isVisible()
