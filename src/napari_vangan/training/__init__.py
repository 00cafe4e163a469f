"""Training and fine-tuning. Torch is imported when a run starts."""

from napari_vangan.training.api import finetune, finetuning

__all__ = ["finetune", "finetuning"]
