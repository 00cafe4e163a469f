"""Loading and compiling while the user is still choosing a scan, so that the first run is as quick as any."""

import logging

import numpy as np

from napari_vangan.plugin.workers import Job, Runner
from napari_vangan.progress import Progress, Work

logger = logging.getLogger(__name__)

STAGE = "Getting ready"

_done = False


def warming_up() -> Work[None]:
    """Take a tiny drawn scan through every step that imports or compiles something."""
    yield Progress(STAGE, 0)
    from napari_vangan import morphometry, pipeline, proofreading

    z, y, x = np.ogrid[:32, :32, :32]
    cross = ((z - 16) ** 2 + (y - 16) ** 2 <= 6) | ((z - 16) ** 2 + (x - 16) ** 2 <= 6)
    scan = cross + np.random.default_rng(0).normal(0, 0.05, cross.shape).astype(np.float32)
    yield from pipeline.analyzing(scan, voxel_size=20)
    result = yield from pipeline.analyzing(cross, voxel_size=20)
    yield from result.measuring()
    yield from result.assessing()
    morphometry.warm_up()
    for mend in (proofreading.cut, proofreading.delete):
        yield Progress(STAGE, 1)
        mend(cross, (16, 16, 6))


def _quietly() -> Work[None]:
    try:
        yield from warming_up()
    except Exception:  # the user's own run will meet the same fault, and show it
        logger.debug("Warming up failed", exc_info=True)


def start(runner: Runner) -> Job | None:
    """Warm up once in each process. It gives way to any other job, and starts again afterwards."""

    def finished(_: None) -> None:
        global _done
        _done = True

    if not _done:
        runner.start(Job(_quietly(), finished, quiet=True, hidden=True))
    return runner.job
