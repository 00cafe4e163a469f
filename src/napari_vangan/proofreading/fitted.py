"""The constants that follow the bundled models. `benchmarks/quality.py` and `proposals.py` refit them."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

PATH = Path(__file__).with_name("fitted.json")


@cache
def rules() -> dict[str, dict[str, float]]:
    return json.loads(PATH.read_text(encoding="utf-8"))


def predict(rule: str, evidence: Mapping[str, float]) -> float:
    """A logistic rule's answer, from 0 to 1."""
    terms = {"constant": 1, **evidence}
    return float(0.5 + np.tanh(sum(weight * terms[name] for name, weight in rules()[rule].items()) / 2) / 2)


def log_odds(share: float) -> float:
    share = min(max(share, 0.01), 0.995)
    return float(np.log(share / (1 - share)))
