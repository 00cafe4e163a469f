"""The form that sets a study up, and shows its design as it is understood."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from magicgui.widgets import CheckBox, Select
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QAbstractItemView, QVBoxLayout, QWidget

from napari_vangan.errors import InputError
from napari_vangan.models import catalog
from napari_vangan.morphometry import METRICS
from napari_vangan.plugin.controls import Log, Note
from napari_vangan.plugin.forms import SPACING, Choice, Form, PathEdit, folded, native
from napari_vangan.plugin.setting_fields import AUTOMATIC, DeviceChoice, Text, VoxelSizeEdit, setting_field
from napari_vangan.settings import SETTINGS, Settings, checked_voxel_size

if TYPE_CHECKING:
    from napari_vangan.study import Design

HEADING_LETTERS = 22  # a longer heading is cut short in its label


class Setup(QWidget):
    """The fields are named after the arguments of `study.designing`, and after the settings."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.files = Form(
            "",
            PathEdit(
                "Folder of scans or masks",
                name="folder",
                label="Scans",
                tooltip="Every scan in this folder is measured.",
            ),
            PathEdit(
                "To compare groups",
                files="Sheets (*.xlsx *.csv *.tsv *.txt)",
                name="sheet",
                label="Sheet",
                tooltip="The columns file, subject and group, and perhaps a time or a second factor.",
            ),
            PathEdit(
                "Optional folder",
                name="regions",
                label="Regions",
                tooltip="Masks, label images or Fiji ROI sets, named like their scans.",
            ),
            PathEdit(
                "Folder for the results",
                name="out",
                label="Results",
                tooltip="For the report, the tables and each scan's files. A rerun skips what is done.",
            ),
            VoxelSizeEdit("For the scans that have none in their file or in the sheet."),
        )
        self.model_note, self.design = Note(), Log()
        self.design.setMinimumHeight(120)
        self.paired = CheckBox(
            text="A name in two groups is one individual",
            tooltip="Each subject is then compared with itself, as for a treated and an untreated ear.",
        )
        self.resample = CheckBox(
            text="Resample all scans to the coarsest voxels",
            tooltip="Scans at different voxel sizes can be compared only on one grid.",
        )
        self.columns = Form("")
        self.primary = Select(choices=[], tooltip="They lead the report, and are corrected among themselves.")
        self.primary.native.setSelectionMode(QAbstractItemView.SelectionMode.MultiSelection)
        self.primary.native.setFixedHeight(130)
        self.settings = Form("", *map(setting_field, SETTINGS))
        self.computer = Form(
            "",
            DeviceChoice(),
            Text(
                "This computer",
                name="scheduler",
                label="Cluster",
                tooltip="A Dask scheduler's address, to spread the scans over a cluster.",
            ),
        )
        self.columns_fold = folded("Columns of the sheet", self.columns)
        self.primary_fold = folded("Primary endpoints", self.primary)
        self._ndim, self._assigned = 3, dict[str, str]()

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, SPACING, 0, 0)
        layout.setSpacing(SPACING)
        more = folded("Settings for every scan", self.settings, self.computer)
        for part in (
            self.files,
            self.model_note,
            self.design,
            self.paired,
            self.resample,
            self.columns_fold,
            self.primary_fold,
            more,
        ):
            layout.addWidget(native(part), 100 * (part is self.design))
        layout.addStretch(1)
        for part in (self.paired, self.resample, self.columns_fold):
            native(part).hide()
        self._offer_metrics()
        self.settings.model.changed.connect(self._hide_model_note)
        self.files.folder.changed.connect(self._suggest_out)
        self.files.out.changed.connect(self._offer_last_choices)
        for field in (
            *self.files.fields(),
            *self.settings.fields(),
            self.paired,
            self.resample,
            self.primary,
        ):
            field.changed.connect(self._edited)

    def arguments(self) -> dict[str, Any]:
        return self.files.values() | {
            "settings": Settings(**self.settings.values()),
            "columns": dict(self._assigned),
            "paired": self.paired.value,
            "primary": self.primary.value,
            "resample": self.resample.value,
        }

    def show_design(self, design: "Design", lines: Sequence[str]) -> None:
        self.design.display([f"• {line}" for line in lines])
        self.show_columns({column.heading: column.role for column in design.columns})
        self.paired.visible = self.paired.value or bool(design.shared_names)
        self.resample.visible = self.resample.value or bool(design.obstacle)
        self._show_fields_for(design.ndim)

    def _show_fields_for(self, ndim: int) -> None:
        if ndim != self._ndim:
            self._ndim = ndim
            self.settings.model.list_for(ndim)
            self.files.voxel_size.display(self.files.voxel_size.typed()[-ndim:] if ndim == 2 else None, ndim)
            self._offer_metrics()

    def show_columns(self, roles: Mapping[str, str | None]) -> None:
        """Offer a role for each heading. One that the user has not chosen says what was understood."""
        from napari_vangan.study.columns import ROLES

        fields: list[Any] = list(self.columns.fields())
        if [field.tooltip for field in fields] != list(roles):
            for field in fields:
                self.columns.remove(field)
            fields = [
                Choice(
                    {AUTOMATIC: None}, name=f"column{at}", label=heading[:HEADING_LETTERS], tooltip=heading
                )
                for at, heading in enumerate(roles)
            ]
            self.columns.extend(fields)
            for field in fields:
                field.changed.connect(self._columns_edited)
        for field, (heading, role) in zip(fields, roles.items(), strict=True):
            automatic = AUTOMATIC + (f": {role}" if role and heading not in self._assigned else "")
            field.offer({automatic: None} | {role.capitalize(): role for role in ROLES})
            with field.changed.blocked():
                field.value = self._assigned.get(heading)
        self.columns_fold.setVisible(bool(roles))

    def _offer_metrics(self) -> None:
        chosen = self.primary.value
        metrics = sorted(METRICS.values(), key=lambda metric: metric.headline or len(METRICS))
        with self.primary.changed.blocked():
            self.primary.choices = [
                (metric.title, metric.key)
                for metric in metrics
                if self._ndim in metric.ndims and not metric.of_region
            ]
            self.primary.value = [key for key in chosen if key in self.primary.choices]

    def _edited(self) -> None:
        self.changed.emit()

    def _columns_edited(self) -> None:
        self._assigned = {str(field.tooltip): field.value for field in self.columns.fields() if field.value}
        self.changed.emit()

    def _suggest_out(self) -> None:
        self.files.out.suggest(self.files.folder.value, "results")

    def _offer_last_choices(self) -> None:
        """Fill the form as it was for the study in the results folder, so that going on repeats no work."""
        out: Path | None = self.files.out.value
        if not (out and (out / "study.json").is_file()):
            return
        from napari_vangan.pipeline.voxel_sizes import parse_voxel_size
        from napari_vangan.study import outputs

        choices = outputs.read_state(out).get("choices", {})
        if size := choices.get("voxel_size"):  # the command may have given it as text, or as one number
            with suppress(InputError):
                size = parse_voxel_size(size) if isinstance(size, str) else size
                choices["voxel_size"] = checked_voxel_size(size, choices["ndim"])
        self.paired.value = outputs.was_paired(out)
        self._assigned = choices.get("columns", self._assigned)
        self._show_fields_for(choices.get("ndim", self._ndim))
        self._choose_model(choices.get("model"))
        for field, name in (
            *((field, field.name) for field in self.settings.fields() if field.name != "model"),
            (self.files.voxel_size, "voxel_size"),
            (self.primary, "primary"),
            (self.resample, "resample"),
        ):
            with suppress(KeyError, ValueError, TypeError, InputError):
                value = choices[name]
                field.value = tuple(value) if isinstance(value, list) and field is not self.primary else value

    def _choose_model(self, weights: str | None) -> None:
        """A study knows its model by the digest of its weights, since it keeps no paths."""
        self._hide_model_note()
        for model in catalog.known_models(self._ndim).values() if weights else ():
            if catalog.model_hash(catalog.resolve(model, self._ndim)) == weights:
                self.settings.model.use(str(model))
                return
        if weights:
            self.model_note.say(
                "This study was run with a model that is not listed here. Choose it under Settings for "
                "every scan, or all scans are segmented again.",
                "warning",
            )

    def _hide_model_note(self) -> None:
        self.model_note.say("")
