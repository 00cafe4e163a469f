"""Run two simulated studies: one with a known difference in loops and diameter, and one between like groups.

    python benchmarks/study_power.py [--splits 200] [--seed 0] [--keep FOLDER]

The subjects of the like groups are then split at random many times, to see how often chance gives a finding.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from napari_vangan import io, synth
from napari_vangan.progress import finish
from napari_vangan.settings import Settings
from napari_vangan.study import comparisons, studying

SHAPE = (32, 112, 112)
SUBJECTS, SCANS = 8, 2  # in a group, and of a subject
SPREAD = 0.08  # between subjects, in vessel width and amount
CONTROL = {"diameter": (4.5, 9.5), "fraction": 0.06, "loops": 0.02}
GROUPS = {"control": CONTROL, "sham": CONTROL, "treated": CONTROL | {"diameter": (3.2, 7), "loops": 1}}
KNOWN = ("loops", "mean_diameter_um")


def simulate(folder: Path, seed: int) -> pd.DataFrame:
    """Write the scans, and return a sheet that also holds the metrics of their true graphs."""
    rng, rows = np.random.default_rng(seed), []
    for group, vessels in GROUPS.items():
        for subject in (f"{group}{number + 1}" for number in range(SUBJECTS)):
            width, amount = rng.lognormal(0, SPREAD, 2)
            own = {
                "diameter": width * np.array(vessels["diameter"]),
                "fraction": amount * vessels["fraction"],
            }
            for number in range(SCANS):
                made = synth.sample("rsom", SHAPE, rng.integers(2**32), kind="tumour", **vessels | own)
                file = f"{group}/{subject}_{number + 1}.tif"
                io.write_tiff(folder / file, made.scan, made.voxel_size)
                rows.append({"file": file, "subject": subject, "group": group} | made.network.truth(20))
    return pd.DataFrame(rows)


def study(folder: Path, sheet: pd.DataFrame, other: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The comparisons and subjects of the control group against `other`."""
    io.write_csv(folder / "sheet.csv", sheet[sheet["group"].isin(["control", other])])
    out = folder / "results"
    result = finish(studying(folder, out, sheet=folder / "sheet.csv", settings=Settings()))
    if result.failures:
        sys.exit(f"Scans failed: {result.failures}")
    return pd.read_csv(out / "comparisons.csv", index_col="metric"), pd.read_csv(out / "subjects.csv")


def by_chance(subjects: pd.DataFrame, metrics: list[str], splits: int, seed: int) -> tuple[int, float]:
    """How many random splits have any finding, and the share of their unadjusted p-values under the limit."""
    rng = np.random.default_rng(seed)
    shuffled = (subjects.assign(group=rng.permutation(subjects["group"])) for _ in range(splits))
    tables = [comparisons.compare(split, metrics) for split in shuffled]
    with_findings = sum((table["p_adjusted"] < comparisons.ALPHA).any() for table in tables)
    return with_findings, (pd.concat(tables)["p"].dropna() < comparisons.ALPHA).mean()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the scans and the report")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        sheet = simulate(folder, options.seed)
        like, subjects = study(folder, sheet, "sham")
        unlike, _ = study(folder, sheet, "treated")
    truth = sheet.groupby(["group", "subject"])[list(KNOWN)].mean().groupby("group").median()

    print("| Metric | True medians | Measured medians | Difference (95% interval) | Adjusted p | Holds |")
    print("|---|---|---|---|---|---|")
    for metric, row in unlike.loc[list(KNOWN)].iterrows():
        print(
            f"| `{metric}` | {truth.loc['control', metric]:.1f}, {truth.loc['treated', metric]:.1f} "
            f"| {row.median_a:.1f}, {row.median_b:.1f} "
            f"| {row.difference:+.1f} ({row.difference_low:.1f} to {row.difference_high:.1f}) "
            f"| {row.p_adjusted:.2g} | {row.holds_at_other_thresholds} |"
        )
    with_findings, raw = by_chance(subjects, list(like.index), options.splits, options.seed)
    findings = (like["p_adjusted"] < comparisons.ALPHA).sum()
    print("\n| Like groups | Result |\n|---|---|")
    print(f"| Findings, control against sham | {findings} of {len(like)} |")
    print(f"| Random splits with any finding | {with_findings} of {options.splits} |")
    print(f"| Unadjusted p below {comparisons.ALPHA}, over all splits and metrics | {raw:.1%} |")

    known, true_change = unlike.loc[list(KNOWN)], truth.loc["treated"] - truth.loc["control"]
    found = ((known["p_adjusted"] < comparisons.ALPHA) & (known["difference"] * true_change > 0)).all()
    excess = stats.binomtest(with_findings, options.splits, comparisons.ALPHA, "greater").pvalue < 0.01
    print(f"\nKnown differences found: {found}. More findings than chance between like groups: {excess}.")
    return 0 if found and not excess else 1


if __name__ == "__main__":
    sys.exit(main())
