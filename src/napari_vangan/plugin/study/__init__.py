"""The `Study` widget: a folder of scans to a report, with a blind review of the masks."""

from napari_vangan.plugin.study.widget import StudyWidget

__all__ = ["StudyWidget"]
