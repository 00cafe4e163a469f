import networkx as nx
import numpy as np
import pytest
from matplotlib.image import imread

from napari_vangan.morphometry import export, measure
from napari_vangan.morphometry.projection import depth_projection

from . import cases
from .drawn import CUBES, draw


@pytest.mark.parametrize("name", ["ring with a tail", "lattice"])
def test_graphml_holds_the_graph_and_its_tables(name, tmp_path):
    measured = measure(draw(cases.networks(2)[name][0]), CUBES)
    export.write_graphml(tmp_path / "graph.graphml", measured)
    graph, summary = nx.read_graphml(tmp_path / "graph.graphml", force_multigraph=True), measured.summary
    assert graph.number_of_edges() == summary["segments"]
    assert graph.number_of_edges() - len(graph) + 1 == summary["loops"]
    assert graph.size("length_um") == pytest.approx(summary["total_length_um"])
    assert dict(graph.degree) == dict(graph.nodes(data="branches"))


@pytest.mark.parametrize("content", ["stack", "empty picture"])
def test_the_figure_is_one_page_and_its_title_is_not_parsed(content, tmp_path):
    mask = draw(cases.networks(3)["T"][0]) if content == "stack" else np.zeros((20, 30), bool)
    export.write_figure(tmp_path / "figure.png", measure(mask, 20), mask, r"mouse $\bad{ 1$")
    page = imread(tmp_path / "figure.png")
    assert page.shape[0] / page.shape[1] == pytest.approx(2**0.5, rel=0.01) and page.std() > 0.1


def test_the_projection_goes_from_red_at_the_top_to_blue_at_the_bottom():
    volume = np.zeros((10, 1, 3), bool)
    volume[0, 0, 0] = volume[9, 0, :2] = True
    shallow, deep, empty = depth_projection(volume)[0]
    assert shallow.argmax() == 0 and deep.argmax() == 2 and not empty.any()
