"""Teaching a model from corrections and labels. Torch is imported when a run starts."""

from napari_vangan.training.teaching.api import teach, teaching
from napari_vangan.training.teaching.examples import Example, example_of, examples_in

__all__ = ["Example", "example_of", "examples_in", "teach", "teaching"]
