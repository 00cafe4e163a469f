"""The weights and switches of VAN-GAN's objective. The defaults are the paper's."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Objective:
    # The switches of the paper's ablation
    noise: bool = True  # in the discriminators
    reconstruction: bool = True  # SSIM on scan → mask → scan
    topology: bool = True  # soft Dice and clDice on mask → scan → mask

    cycle: float = 10  # λ, on the L1 and cross-entropy terms
    structure: float = 5  # η, on the reconstruction and topology terms
    alpha: float = 0.5  # clDice's share of the topology term

    def noise_level(self, done: float) -> float:
        """The standard deviation of the discriminators' noise, whose variance falls from 0.1 to 0."""
        return math.sqrt(0.1 * (1 - done)) if self.noise else 0
