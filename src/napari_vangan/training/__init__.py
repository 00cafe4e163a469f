"""Training, fine-tuning and teaching. Torch is imported when a run starts."""

from napari_vangan.training.api import finetune, finetuning
from napari_vangan.training.teaching import teach

__all__ = ["finetune", "finetuning", "teach"]
