"""A field for each entry of `Settings`, and for the voxel size and the device."""

import re
from pathlib import Path
from typing import Any

from magicgui.widgets import LineEdit
from magicgui.widgets.bases import ValuedContainerWidget
from qtpy.QtWidgets import QFileDialog, QMenu, QPushButton

from napari_vangan.errors import InputError
from napari_vangan.models import catalog
from napari_vangan.plugin.forms import Choice, Number, tighten
from napari_vangan.settings import SETTINGS, Settings, VoxelSize

AUTOMATIC = "Automatic"
WORDS = {  # for choices whose stored value is not how a user would say it
    "auto": AUTOMATIC,
    "rsom": "RSOM",
    "pact": "PACT",
    "box": "The whole box",
    **{f"+{axis}": f"Deeper as {axis} rises" for axis in "zyx"},
    **{f"-{axis}": f"Deeper as {axis} falls" for axis in "zyx"},
}
PRESETS = {
    "RSOM, resampled (20 µm cubes)": (20.0, 20.0, 20.0),
    "RSOM, tumour (4 × 20 × 20 µm)": (4.0, 20.0, 20.0),
    "RSOM, skin (3 × 12 × 12 µm)": (3.0, 12.0, 12.0),
    "PACT (50 µm cubes)": (50.0, 50.0, 50.0),
}
BROWSE = "Another model file…"


def in_words(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float | int) else WORDS.get(value, str(value).capitalize())


def setting_field(name: str, **overrides: Any) -> Any:
    """The field for one setting, at its default. `Settings(**form.values())` takes such fields' values."""
    setting, default = SETTINGS[name], getattr(Settings, name)
    label, unit = re.fullmatch(r"(.*?)(?: \((.*)\))?", setting.label).groups("")  # type: ignore[union-attr]
    field: dict[str, Any] = {"name": name, "label": label, "tooltip": setting.help} | overrides
    if name == "model":
        return ModelChoice(name=name, label=field["label"])
    if setting.choices:
        return Choice({in_words(choice): choice for choice in setting.choices}, value=default, **field)
    if setting.kind is str or setting.count is None:
        return Text(**field)
    if setting.count == 2:
        return Numbers(("from", "to"), *setting.limits, unit=unit, unset="any", **field)
    unset = "" if default is not None else AUTOMATIC
    return Number(default, *setting.limits, whole=setting.kind is int, unit=unit, unset=unset, **field)


class Text(ValuedContainerWidget):
    """Words or a list of numbers, which count once they are confirmed. Empty is None."""

    def __init__(self, placeholder: str = AUTOMATIC, **field: Any) -> None:
        self.edit = LineEdit()
        super().__init__(widgets=[self.edit], layout="horizontal", labels=False, nullable=True, **field)
        tighten(self)
        self.edit.native.setPlaceholderText(placeholder)
        self.edit.native.editingFinished.connect(lambda: self.changed.emit(self.value))

    def get_value(self) -> str | None:
        return self.edit.value.strip() or None

    def set_value(self, value: Any) -> None:
        words = ", ".join(f"{each:g}" for each in value) if isinstance(value, tuple) else value
        self.edit.value = "" if words is None else str(words)
        self.changed.emit(self.value)


class Numbers(ValuedContainerWidget):
    """A box after each of `prefixes`. The value is a tuple, or None while all are empty."""

    def __init__(
        self, prefixes: tuple[str, ...], low: float, high: float, *, unit: str = "", **options: Any
    ) -> None:
        box = {key: options.pop(key) for key in ("whole", "unset") if key in options}
        self.boxes = [
            Number(None, low, high, prefix=prefix, unit=unit * (prefix == prefixes[-1]), **box)
            for prefix in prefixes
        ]
        super().__init__(widgets=self.boxes, layout="horizontal", labels=False, nullable=True, **options)
        tighten(self)
        for at, each in enumerate(self.boxes):
            self.native.layout().setStretch(at, 1)
            each.changed.connect(self._edited)

    def in_use(self) -> list[Number]:
        return self.boxes

    def typed(self) -> tuple[Any, ...]:
        """What the boxes hold, with None for an empty one."""
        return tuple(box.value for box in self.in_use())

    @property
    def incomplete(self) -> bool:
        return 0 < self.typed().count(None) < len(self.in_use())

    def get_value(self) -> Any:
        numbers = self.typed()
        if self.incomplete:
            raise InputError(f"“{self.label}” is incomplete: fill in all of its boxes, or empty them all.")
        return None if None in numbers else numbers

    def set_value(self, value: Any) -> None:
        before = self.typed()
        for box, number in zip(self.in_use(), value or (None,) * len(before), strict=True):
            with box.changed.blocked():
                box.value = number
        if self.typed() != before:
            self._edited()

    def _edited(self) -> None:
        self.changed.emit(self.typed())


class VoxelSizeEdit(Numbers):
    """µm along z, y and x, with the usual scanners' sizes to pick from."""

    def __init__(self, tooltip: str) -> None:
        self.ndim = 3
        tooltip = f"In µm: between slices (z), down the picture (y) and across it (x).\n{tooltip}"
        super().__init__(
            tuple("zyx"), 0, 1e6, unset="?", name="voxel_size", label="Voxel (µm)", tooltip=tooltip
        )
        self.presets = QMenu(self.native)
        for label, sizes in PRESETS.items():
            self.presets.addAction(label, lambda sizes=sizes: self.set_value(sizes[-self.ndim :]))
        opener = QPushButton("▾")
        opener.setToolTip("Presets: the voxel sizes of common scanners.")
        opener.clicked.connect(lambda: self.presets.popup(opener.mapToGlobal(opener.rect().bottomLeft())))
        self.native.layout().addWidget(opener)

    def in_use(self) -> list[Number]:
        return self.boxes[-self.ndim :]

    def typed(self) -> tuple[Any, ...]:
        return tuple(size or None for size in super().typed())

    def set_value(self, value: Any) -> None:
        self.boxes[0].visible = self.ndim == 3
        super().set_value(value)

    def display(self, sizes: VoxelSize | None, ndim: int) -> None:
        """Show the sizes of a stack (3) or a picture (2), without a signal."""
        self.ndim = ndim
        with self.changed.blocked():
            self.value = sizes


class ModelChoice(Choice):
    """The bundled models, then the user's own. A value is a name or a path."""

    def __init__(self, **field: Any) -> None:
        self.ndim = 3
        self._last: Any = None
        self._browsed: dict[int, dict[str, str]] = {2: {}, 3: {}}
        tooltip = (
            "The bundled model suits most scans. Models that you teach or fine-tune are listed here too."
        )
        super().__init__(tooltip=tooltip, **field)
        self.relist()

    def list_for(self, ndim: int) -> None:
        """Offer the models for stacks (3) or for pictures (2)."""
        known = {label: str(model) for label, model in catalog.known_models(ndim).items()}
        if ndim == self.ndim and self._last not in (None, *known.values(), *self._browsed[ndim].values()):
            self._browsed[ndim][Path(self._last).name] = self._last  # a file that has gone must fail by name
        self.ndim = ndim
        self.offer(known | self._browsed[ndim] | {BROWSE: BROWSE})
        self._last = self.value

    def relist(self) -> None:
        self.list_for(self.ndim)

    def use(self, model: str | None) -> None:
        """Choose a model whether or not it is listed. None is the bundled one."""
        if model is not None and model not in self.choices:
            self.relist()
            if model not in self.choices:
                self._browsed[self.ndim][model] = model
                self.relist()
        self.value = self.choices[0] if model is None else model

    def _on_value_change(self, value: Any = None) -> None:
        if value != BROWSE:
            self._last = value
            super()._on_value_change(value)
            return
        with self.changed.blocked():
            self.value = self._last
        if path := QFileDialog.getOpenFileName(self.native, "Choose a model", "", "Models (*.safetensors)")[
            0
        ]:
            self.use(path)


class DeviceChoice(Choice):
    """Where the network runs. None is the fastest device that works."""

    def __init__(self) -> None:
        tooltip = "Where the network runs. Automatic takes the fastest device that passes a test."
        super().__init__({AUTOMATIC: None, "CPU": "cpu"}, name="device", label="Device", tooltip=tooltip)

    def relist(self) -> None:
        """The GPUs are looked for only when the list is opened, as that loads torch."""
        from napari_vangan.inference import devices

        self.offer({AUTOMATIC: None} | {devices.describe(name): name for name in devices.available()})
