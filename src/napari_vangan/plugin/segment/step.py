"""What the Segment widget's numbered steps have in common."""

from functools import partial
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import QObject

from napari_vangan.plugin.forms import Form, display
from napari_vangan.plugin.setting_fields import Numbers, setting_field

if TYPE_CHECKING:
    from napari_vangan.plugin.segment.widget import SegmentWidget
    from napari_vangan.plugin.segment.workspace import OpenScan


class Step(QObject):
    """A form that shows part of the chosen scan's session, and holds no state of its own."""

    title: str
    form: Form

    def __init__(self, widget: "SegmentWidget") -> None:
        super().__init__(widget)
        self.widget, self.viewer = widget, widget.viewer
        self.fields: dict[str, Any] = {}  # by the name of their setting

    def field(self, name: str, **overrides: Any) -> Any:
        """A control that changes one setting of the chosen scan."""
        self.fields[name] = made = setting_field(name, **overrides)
        made.changed.connect(self.widget.attempt(partial(self._edited, name)))
        return made

    def confirm(self) -> None:
        """Take in what is still being typed, and refuse a field that holds no valid setting."""
        for name, field in self.fields.items():
            if field.native.isVisibleTo(self.widget) and name != "model":
                self.widget.chosen.session.choose(**{name: field.value})

    def refresh(self, scan: "OpenScan | None") -> None:
        for name, field in self.fields.items():
            display(field, getattr(self.widget.settings, name))

    def _edited(self, name: str) -> None:
        field = self.fields[name]
        if isinstance(field, Numbers) and field.incomplete:
            return  # its other box is still to be filled in
        bundled = name == "model" and field.value == field.choices[0]
        self.widget.choose(**{name: None if bundled else field.value})
