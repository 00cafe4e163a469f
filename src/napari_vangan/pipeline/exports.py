"""Extra files: the metrics' ranges, the graph as GraphML, and the vessels' surface as a mesh."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_vangan import io
from napari_vangan.io.masks import widened
from napari_vangan.morphometry import Measurements
from napari_vangan.proofreading import RANGE_COVERS
from napari_vangan.settings import VoxelSize

MESH_VOXELS = 8_000_000  # in a slab


def write_ranges(path: Path, summary: dict[str, Any], ranges: dict[str, tuple[float, float]]) -> None:
    rows = [(key, summary[key], *ends, RANGE_COVERS) for key, ends in ranges.items()]
    io.write_csv(path, pd.DataFrame(rows, columns=["metric", "value", "low", "high", "note"]))


def write_graphml(path: Path, measurements: Measurements) -> None:
    """Nodes and edges carry the columns of `nodes` and `segments`. Undefined values are left out."""
    import networkx as nx

    graph = nx.MultiGraph()
    for row in _rows(measurements.nodes):
        graph.add_node(row.pop("node"), **row)
    for row in _rows(measurements.segments):
        graph.add_edge(row.pop("start_node"), row.pop("end_node"), key=row["segment"], **row)
    with io.atomic(path) as partial, partial.open("wb") as file:
        nx.write_graphml(graph, file, named_key_ids=True)


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [{key: value for key, value in row.items() if pd.notna(value)} for row in table.to_dict("records")]


def write_mesh(path: Path, mask: np.ndarray, voxel_size: VoxelSize) -> None:
    """The closed surface of a 3D mask as PLY, with x, y and z in µm from the centre of the first voxel."""
    from skimage.measure import marching_cubes
    from trimesh import Trimesh

    # Slab by slab, since marching cubes copies its input as floats. Neighbouring slabs share a plane.
    vertices, faces = [np.empty((0, 3), np.float32)], [np.empty((0, 3), np.int32)]
    count, seam = (
        0,
        np.empty(0, np.int32),
    )  # the vertices so far, and the numbers of those on the shared plane
    step = max(MESH_VOXELS // mask[0].size, 1)
    for top in range(-1, len(mask), step):
        slab = mask[max(top, 0) : top + step + 1]
        if not slab.any():
            continue
        slab = np.pad(slab, [(int(top < 0), int(top + step >= len(mask))), (1, 1), (1, 1)])
        # Just under a half, so that voxels which share only an edge are joined, as they are in the graph.
        points, triangles, *_ = marching_cubes(slab, 0.499, mask=widened(slab, 1))
        order = np.lexsort(points.T[::-1])
        points, numbers = points[order], np.empty(len(points), np.int32)
        numbers[order] = np.append(seam, np.arange(count, count + len(points) - len(seam)))
        vertices.append((np.add(points[len(seam) :], (top, -1, -1)) * voxel_size)[:, ::-1].astype(np.float32))
        faces.append(numbers[triangles])
        count, seam = count + len(points) - len(seam), numbers[order][points[:, 0] == step]
    mesh = Trimesh(np.concatenate(vertices), np.concatenate(faces), process=False)
    del vertices, faces
    with io.atomic(path) as partial:
        mesh.export(str(partial), file_type="ply")
