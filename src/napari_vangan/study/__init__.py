"""A folder of scans, measured with one set of settings and compared by group."""

from napari_vangan.study.batch import StudyResult, run_study, running, studying
from napari_vangan.study.design import Design, designing
from napari_vangan.study.review import decide

__all__ = ["Design", "StudyResult", "decide", "designing", "run_study", "running", "studying"]
