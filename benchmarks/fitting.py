"""Fitting the logistic rules in `napari_vangan/proofreading/fitted.json`."""

import json

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from napari_vangan.proofreading import fitted


def fit_rule(name, evidence, outcomes, ridge):
    """Fit a rule to outcomes from 0 to 1, store it, and return its answers."""
    terms = ["constant", *evidence[0]]
    values = np.array([[1, *row.values()] for row in evidence], float)
    outcomes, ridges = np.array(outcomes, float), ridge * (np.arange(len(terms)) > 0)

    def loss(weights):
        odds = values @ weights
        misfit = np.sum(np.logaddexp(0, odds) - outcomes * odds) + ridges @ weights**2 / 2
        return misfit, values.T @ (expit(odds) - outcomes) + ridges * weights

    weights = minimize(loss, np.zeros(len(terms)), jac=True).x.round(2)
    fitted.rules()[name] = dict(zip(terms, weights.tolist(), strict=True))
    rows = ",\n".join(f"  {json.dumps(key)}: {json.dumps(rule)}" for key, rule in fitted.rules().items())
    fitted.PATH.write_text(f"{{\n{rows}\n}}\n", encoding="utf-8")
    print(f"{name}: {len(outcomes)} cases, mean outcome {outcomes.mean():.2f}: {fitted.rules()[name]}")
    return expit(values @ weights)
