"""The gate: it tells from the segmenter's coarse features where its finest level could find any vessel.

Most of a scan is water and empty tissue, where that level's work is then left undone. A gate suits only
the weights that it was fitted to, so a model that has been trained further has none.
"""

from torch import Tensor, nn
from torch.nn import functional

from napari_vangan.models.fast import Pointwise, by_planes

NAME = "gate"  # of its tensors in a model file
SHUT = -16.0  # the logit of vessel where the gate is shut


class Gate(nn.Sequential):
    """For each 4×4×4 cell of the scan, a logit that is above 0 if the cell is worth the work."""

    def __init__(self, inputs: int = 64, hidden: int = 16) -> None:
        super().__init__(Pointwise(inputs, hidden), nn.ReLU(inplace=True), Pointwise(hidden, 1))

    def open_tiles(self, coarse: Tensor) -> Tensor:
        """For a batch of one, whether each 8×8×8 tile of the scan has such a cell."""
        logits = by_planes(self, coarse.shape[2], coarse).float()
        return functional.max_pool3d(logits, 2, ceil_mode=True)[0, 0] > 0
