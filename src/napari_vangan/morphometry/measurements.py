"""Everything that is measured on one mask."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from napari_vangan.errors import InputError
from napari_vangan.morphometry.depths import Depths
from napari_vangan.settings import VoxelSize

if TYPE_CHECKING:
    import skan

SHOLL_STEP = 2  # voxel diagonals between spheres, by default
MAX_SHOLL_SPHERES = 100_000


def mask_of(voxels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    mask[tuple(voxels.T)] = True
    return mask


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """Everything measured on one mask. docs/metrics.md defines each key and column.

    Attributes
    ----------
    summary : dict
        The numbers for the whole scan.
    segments, nodes : pandas.DataFrame
        A row for each segment, and for each junction or end.
    skeleton_voxels : numpy.ndarray
        (n, ndim) indices of the voxels of `skeleton`.
    paths : list of numpy.ndarray
        Each segment's smooth centreline, as (n, ndim) voxel coordinates.
    junctions : numpy.ndarray
        (n, ndim) voxel coordinates.
    depth_profile, diameter_profile : pandas.DataFrame
        A row for each layer of depth, and for each bin of diameters.
    depths : Depths
        What depth was measured from, and over which range.
    """

    summary: dict[str, Any]
    segments: pd.DataFrame
    nodes: pd.DataFrame
    skeleton_voxels: np.ndarray
    paths: list[np.ndarray]
    junctions: np.ndarray
    depth_profile: pd.DataFrame
    diameter_profile: pd.DataFrame
    depths: Depths

    def __repr__(self) -> str:
        counts = (f"{key}={self.summary[key]}" for key in ("components", "segments", "junctions", "loops"))
        return f"Measurements({', '.join(counts)})"

    @cached_property
    def skeleton(self) -> np.ndarray:
        """A boolean mask of the centrelines, on the mask's grid."""
        return mask_of(self.skeleton_voxels, self.depths.shape)

    @property
    def voxel_size(self) -> VoxelSize:
        """µm along each axis."""
        return self.depths.voxel_size

    def to_skan(self) -> "skan.Skeleton":
        """The pruned skeleton, for further analysis with skan.

        Returns
        -------
        skan.Skeleton
            Its spacing is the voxel size in µm. skan adds up steps from voxel to voxel, so its lengths are
            about a tenth longer than those of the smooth centrelines in `segments`.

        Raises
        ------
        InputError
            If there is no segment, since skan cannot hold an empty skeleton.
        """
        if not len(self.segments):
            raise InputError("There is no centreline to give to skan: the mask holds no vessel segment.")
        import skan

        return skan.Skeleton(self.skeleton, spacing=self.voxel_size)

    def sholl(self, centre: Any, step_um: float | None = None) -> pd.DataFrame:
        """How many centrelines cross each of a series of spheres round a point (Sholl 1953), through skan.

        Parameters
        ----------
        centre : sequence of float
            Voxel coordinates: (z, y, x), or (y, x) in a picture, where the spheres are circles.
        step_um : float, optional
            From one radius to the next: at least a voxel's diagonal, and by default two.

        Returns
        -------
        pandas.DataFrame
            `radius_um` and `crossings`, out to the first sphere that holds every vessel.
        """
        size, diagonal = np.array(self.voxel_size), float(np.linalg.norm(self.voxel_size))
        point, step = np.asarray(centre, float), SHOLL_STEP * diagonal if step_um is None else step_um
        if point.shape != size.shape or not np.isfinite(point).all():
            raise InputError(f"The centre {centre!r} is not a point: give {len(size)} voxel coordinates.")
        if not diagonal <= step < np.inf:
            raise InputError(f"The spheres must be at least a voxel's diagonal apart: {diagonal:.4g} µm.")
        if not len(self.segments):
            return pd.DataFrame({"radius_um": np.zeros(0), "crossings": np.zeros(0, int)})
        import skan

        skeleton = self.to_skan()
        count = int(np.linalg.norm((skeleton.coordinates - point) * size, axis=1).max() / step) + 1
        if count > MAX_SHOLL_SPHERES:
            raise InputError(f"The centre {centre!r} is far outside the scan: give voxel coordinates.")
        radii = step * (1 + 1e-9) * np.arange(count + 1)  # skan warns if rounding puts two under a diagonal
        crossings = skan.sholl_analysis(skeleton, point * size, radii)[2]
        return pd.DataFrame({"radius_um": step * np.arange(1, count + 1), "crossings": crossings[1:]})
