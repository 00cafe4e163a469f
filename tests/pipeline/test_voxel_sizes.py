import pytest

from napari_vangan import InputError
from napari_vangan.pipeline.voxel_sizes import parse_voxel_size


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("20", 20),
        ("20,0", 20),
        ("1,59", 1.59),
        ("20 µm", 20),
        ("20um", 20),
        ("0.02 mm", 20),
        ("2e1", 20),
        ("4 20 20", (4, 20, 20)),
        ("4,20,20", (4, 20, 20)),
        ("4.5,20,20", (4.5, 20, 20)),
        ("(4, 20, 20)", (4, 20, 20)),
        ("4;20;20", (4, 20, 20)),
        ("4x20x20", (4, 20, 20)),
        ("4umx20umx20um", (4, 20, 20)),
        ("4,5 × 20 × 20 µm³", (4.5, 20, 20)),
        ("400 X 94 X 94 nm", (0.4, 0.094, 0.094)),
        ("7 8", (7, 8)),
    ],
)
def test_sizes_as_typed(text, size):
    assert parse_voxel_size(text) == size


@pytest.mark.parametrize(
    "text", ["", "big", "0", "-4 20 20", "nan", "inf", "1 2 3 4", "20,20", "4,20", "1 mm 2 um"]
)
def test_wrong_or_ambiguous_sizes_are_refused(text):
    with pytest.raises(InputError, match="voxel size"):
        parse_voxel_size(text)
