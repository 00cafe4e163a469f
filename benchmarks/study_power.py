"""Run whole studies on simulated skin and tumours, whose true differences are known.

    python benchmarks/study_power.py [--tissues skin tumour] [--draws 200] [--seed 0] [--keep FOLDER]

For each tissue: does the study find a change over time, and report a denser group as denser? And how often do
like groups, or groups that differ only in skin tone, give a finding?
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from napari_vangan import io, morphometry, synth
from napari_vangan.study import StudyResult, comparisons, run_study

SHAPE = (48, 80, 80)
SUBJECTS = 6  # in a group
SPREAD = 0.1  # between subjects, in the amount of vessel
FRACTION, GROWTH = 0.02, 2  # of vessel at first, and the factor by which treatment raises it
TREES = {"plexus": 0, "diameter": (3, 8)}  # with no plexus, the amount of vessel is the one asked for
BEDS = {"sparse": 0.08, "dense": 0.19}  # of the box, which is about 11% and 26% of the tissue
MELANIN = {"light": 0.3, "dark": 4}
ENDPOINT = "volume_fraction_percent"
OF_THE_PIGMENT = "epidermis_signal_density"  # does differ with skin tone


class Lab:
    """Simulates scans into a folder, and runs studies on them."""

    def __init__(self, folder: Path, tissue: str, model: str | None) -> None:
        self.folder, self.tissue, self.model = folder, tissue, model

    def scan(self, name: str, seed: list[int], tone: str = "light", **vessels: object) -> dict:
        """A row of a sheet, with the true share of vessel in the tissue."""
        made = synth.sample(self.tissue, SHAPE, seed, melanin=MELANIN[tone], **vessels)
        io.write_tiff(self.folder / "scans" / f"{name}.tif", made.scan, made.voxel_size)
        return {"file": f"scans/{name}.tif", "mask": made.mask, "surface": made.surface}

    def study(self, name: str, rows: list[dict], **options: object) -> tuple[pd.DataFrame, StudyResult]:
        """The sheet, with each scan's true vessel fraction at the measured depths, and the study."""
        sheet = pd.DataFrame(rows)
        io.write_csv(self.folder / f"{name}.csv", sheet.drop(columns=["mask", "surface"]))
        study = run_study(
            self.folder, self.folder / name, sheet=self.folder / f"{name}.csv", model=self.model, **options
        )
        if study.failures:
            sys.exit(f"Scans failed: {study.failures}")
        truths = []
        for row, scan in zip(rows, study.scans, strict=True):
            below = (np.arange(SHAPE[0])[:, None, None] - row["surface"]) * scan.entry.voxel_size[0]
            low, high = scan.measured.record["depth_range"] or (0, np.inf)
            truths.append(100 * row["mask"][(below >= low) & (below < high)].mean())
        return sheet.assign(truth=truths), study


def share_with_findings(a: pd.DataFrame, b: pd.DataFrame, draws: int, seed: int) -> tuple[int, float]:
    """Deal the subjects at random into two groups, one with its scans from `a` and one from `b`.

    Returns how many draws have any finding, and the share of all unadjusted p-values under the limit.
    """
    rng, layout = np.random.default_rng(seed), comparisons.Layout(["a", "b"])
    metrics = [key for key in a if key in morphometry.METRICS and key != OF_THE_PIGMENT]
    tables = []
    for _ in range(draws):
        first, second = np.split(rng.permutation(len(a)), 2)
        subjects = pd.concat([a.iloc[first].assign(group="a"), b.iloc[second].assign(group="b")])
        tables.append(comparisons.compare(subjects.assign(region_name="", time=""), metrics, layout))
    with_findings = sum((table["p_adjusted"] < comparisons.ALPHA).any() for table in tables)
    return with_findings, (pd.concat(tables)["p"].dropna() < comparisons.ALPHA).mean()


def difference_line(what: str, truth: pd.Series, test: pd.Series) -> tuple[str, bool]:
    line = (
        f"| {what} | {truth[test.group_a]:.1f}, {truth[test.group_b]:.1f} "
        f"| {test.median_a:.1f}, {test.median_b:.1f} "
        f"| {test.difference:+.1f} ({test.difference_low:.1f} to {test.difference_high:.1f}) "
        f"| {test.p_adjusted:.2g} |"
    )
    return line, test.p_adjusted < comparisons.ALPHA and test.difference > 0


def known_differences(lab: Lab, seed: int) -> list[tuple[str, bool]]:
    rng, rows = np.random.default_rng(seed), []
    for number in range(2 * SUBJECTS):
        group, own = ("control", "treated")[number // SUBJECTS], FRACTION * rng.lognormal(0, SPREAD)
        for day in (0, 14):
            fraction = own * (GROWTH if day and group == "treated" else 1)
            made = lab.scan(f"m{number}_day{day}", [seed, 0, number, day], fraction=fraction, **TREES)
            rows.append(made | {"mouse": f"m{number}", "group": group, "day": day})
    sheet, study = lab.study("course", rows, primary=[ENDPOINT])
    by_day = sheet.pivot(index=["group", "mouse"], columns="day", values="truth")
    change = study.comparisons.query("endpoint == 'primary' and contrast == 'change'").iloc[0]
    found = [
        difference_line(
            f"{lab.tissue}: change over 14 days", (by_day[14] - by_day[0]).groupby("group").median(), change
        )
    ]

    rows = [
        lab.scan(
            f"{group}{number}",
            [seed, 1, number, kind],
            kind="tangle",
            touching=True,
            diameter=(4, 7),
            fraction=fraction * rng.lognormal(0, SPREAD),
        )
        | {"mouse": f"{group}{number}", "group": group}
        for kind, (group, fraction) in enumerate(BEDS.items())
        for number in range(SUBJECTS)
    ]
    sheet, study = lab.study("beds", rows, primary=[ENDPOINT])
    return [
        *found,
        difference_line(
            f"{lab.tissue}: sparse and dense beds",
            sheet.groupby("group")["truth"].median(),
            study.comparisons.iloc[0],
        ),
    ]


def no_differences(lab: Lab, seed: int, draws: int) -> list[tuple[str, bool]]:
    """Each subject's vessels are scanned under both tones, but only one of its scans is in any draw."""
    fractions = FRACTION * np.random.default_rng(seed).lognormal(0, SPREAD, 2 * SUBJECTS + 4)
    rows = [
        lab.scan(f"{tone}{number}", [seed, 2, number], tone, fraction=fraction)
        | {"mouse": number, "group": tone}
        for tone in MELANIN
        for number, fraction in enumerate(fractions)
    ]
    subjects = lab.study("tones", rows)[1].subjects
    light, dark = (subjects[subjects["group"] == tone] for tone in MELANIN)
    found = []
    for what, other in (("like groups", light), ("light and dark skin", dark)):
        count, raw = share_with_findings(light, other, draws, seed)
        is_chance = stats.binomtest(count, draws, comparisons.ALPHA, "greater").pvalue >= 0.01
        found.append((f"| {lab.tissue}: {what} | {count} of {draws} | {raw:.1%} |", is_chance))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tissues", nargs="+", default=["skin", "tumour"])
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", help="by default, the bundled one")
    parser.add_argument("--keep", type=Path, help="a folder for the scans and the reports")
    options = parser.parse_args()
    known, like = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for tissue in options.tissues:
            lab = Lab((options.keep or Path(scratch)) / tissue, tissue, options.model)
            known += known_differences(lab, options.seed)
            like += no_differences(lab, options.seed, options.draws)
    print("| Vessel fraction (%) | True medians | Measured medians | Difference (interval) | Adjusted p |")
    print("|---|---|---|---|---|", *(line for line, _ in known), sep="\n")
    print("\n| No true difference | Draws with any finding | Unadjusted p below 0.05 |")
    print("|---|---|---|", *(line for line, _ in like), sep="\n")
    found, is_chance = (all(passed for _, passed in lines) for lines in (known, like))
    print(f"\nKnown differences found: {found}. No more findings than chance without one: {is_chance}.")
    return 0 if found and is_chance else 1


if __name__ == "__main__":
    sys.exit(main())
