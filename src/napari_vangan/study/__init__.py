"""A folder of scans, measured with one set of settings and compared by group."""

from napari_vangan.study.batch import StudyResult, studying

__all__ = ["StudyResult", "studying"]
