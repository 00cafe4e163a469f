import numpy as np

from napari_vangan.morphometry.projection import depth_projection


def test_the_projection_goes_from_red_at_the_top_to_blue_at_the_bottom():
    volume = np.zeros((10, 1, 3), bool)
    volume[0, 0, 0] = volume[9, 0, :2] = True
    shallow, deep, empty = depth_projection(volume)[0]
    assert shallow.argmax() == 0 and deep.argmax() == 2 and not empty.any()
