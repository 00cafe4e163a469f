"""Average two segmenters' weights, one trained on from the other, which keeps most of what each does well.

    python scripts/blend_models.py EARLIER LATER SHARE_OF_LATER OUT

The acquisition network is the earlier model's, and the other networks are the later one's.
"""

import sys
from pathlib import Path

from napari_vangan.models import storage
from napari_vangan.training import checkpoints


def main(earlier, later, share, out):
    first, (config, tensors) = storage.load(Path(earlier))[1], storage.load(Path(later))
    tensors = checkpoints.with_weights(tensors, {})
    for name, weight in tensors.items():
        if name.startswith("G."):
            tensors[name] = first[name].float().lerp(weight.float(), float(share)).to(weight.dtype)
        elif name.startswith("A."):
            tensors[name] = first[name]
    storage.save(Path(out), config, tensors)


if __name__ == "__main__":
    main(*sys.argv[1:])
