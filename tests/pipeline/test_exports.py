import matplotlib.style
import networkx as nx
import numpy as np
import pytest
import trimesh
from matplotlib.image import imread

import napari_vangan as vg
from napari_vangan.pipeline import exports, figure, part_path, words


def ladder():
    mask = np.zeros((9, 40, 60), bool)
    mask[3:6, 5:8, 2:58] = mask[3:6, 30:33, 2:58] = mask[3:6, 5:33, 15:18] = mask[3:6, 5:33, 40:43] = True
    return mask


def test_graphml_holds_the_graph_and_its_tables(tmp_path):
    measurements = vg.measure(ladder(), 20)
    exports.write_graphml(tmp_path / "graph.graphml", measurements)
    graph = nx.read_graphml(tmp_path / "graph.graphml", force_multigraph=True)
    assert (graph.number_of_edges(), len(graph)) == (8, 8)
    assert graph.size("length_um") == pytest.approx(measurements.summary["total_length_um"])
    assert dict(graph.degree) == dict(graph.nodes(data="branches"))


def test_the_mesh_is_closed_and_in_microns(tmp_path):
    mask = np.zeros((12, 20, 40), bool)
    mask[:10, 4:16, 5:35] = True
    exports.write_mesh(tmp_path / "mesh.ply", mask, (4, 10, 20))
    mesh = trimesh.load(tmp_path / "mesh.ply")
    assert mesh.is_watertight
    assert mesh.volume == pytest.approx(mask.sum() * 800, rel=0.02)  # and positive: it faces outwards
    assert mesh.bounds == pytest.approx(np.array([[90, 35, -2], [690, 155, 38]]), abs=0.05)


@pytest.mark.parametrize("planes", [1, 3, 7])
def test_a_mesh_made_in_slabs_is_the_same_surface(tmp_path, monkeypatch, planes):
    mask = np.random.default_rng(0).random((20, 9, 11)) < 0.4
    mask[8:13] = False
    exports.write_mesh(tmp_path / "whole.ply", mask, (4, 10, 20))
    monkeypatch.setattr(exports, "MESH_VOXELS", planes * mask[0].size)
    exports.write_mesh(tmp_path / "slabs.ply", mask, (4, 10, 20))
    whole, slabs = (trimesh.load(tmp_path / f"{name}.ply", process=False) for name in ("whole", "slabs"))
    assert (len(slabs.vertices), slabs.euler_number) == (len(whole.vertices), whole.euler_number)
    assert (slabs.volume, slabs.area) == pytest.approx((whole.volume, whole.area), rel=1e-5)


@pytest.mark.parametrize("shape", [(9, 40, 60), (40, 60), (200, 4, 4), (3, 5, 400)])
@pytest.mark.filterwarnings("error::UserWarning")
def test_any_shape_gives_a_page_with_everything_on_it(shape):
    mask = ladder() if shape == (9, 40, 60) else np.zeros(shape, bool)
    with matplotlib.style.context(figure.STYLE):
        page = figure.draw(vg.analyze(mask, 20))
        drawn = page.get_tightbbox()
    assert drawn.x0 > 0 and drawn.y0 > 0 and (drawn.p1 < page.get_size_inches()).all()


def test_extras_have_a_pdf_with_real_text_and_a_title_that_is_not_parsed(tmp_path):
    record = vg.analyze(ladder(), 20).replace(name=r"mouse $^{ 1$").save(tmp_path, extras=True)
    pdf = part_path(record, "figure.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert imread(part_path(record, "figure.png")).std() > 0.1


def test_a_result_with_no_vessels_has_every_extra(tmp_path):
    vg.analyze(np.zeros((8, 20, 20), bool), 20).save(tmp_path, extras=True)
    assert (tmp_path / "scan_mesh.ply").read_bytes().startswith(b"ply")


def test_the_methods_say_what_was_done(scan, erase_first_bar):
    text = words.methods(vg.analyze(scan, corrections=erase_first_bar, threshold=0.6, depth_range=(0, 50)))
    for said in ("above 0.6", "10 × 20 × 20 µm", "360 as not vessel", "0 to 50 µm below the first slice"):
        assert said in text
