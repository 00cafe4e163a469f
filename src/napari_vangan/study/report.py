"""report.html: one file that needs no other, and no network."""

import base64
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.colors import to_hex

from napari_vangan import __version__, morphometry
from napari_vangan.morphometry.projection import DEPTH_COLOURS
from napari_vangan.pipeline import words
from napari_vangan.study import comparisons, plots, ranks
from napari_vangan.study.analysis import Analysis, StudyScan
from napari_vangan.study.design import Design
from napari_vangan.study.review import ACCEPTED

Test = dict[str, Any]  # a row of the comparisons


def label(metric: str) -> str:
    described = morphometry.describe(metric)
    return described.title if described else metric


def number(value: float, digits: int = 3, sign: str = "") -> str:
    """`digits` significant digits or all the whole ones, and never an exponent."""
    if math.isnan(value):
        return "–"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
    text = f"{value:{sign},.{min(decimals, 9)}f}" if value else "0"
    return (text.rstrip("0").rstrip(".") if "." in text else text).replace("-", "−")


def p_value(p: float) -> str:
    return "<0.0001" if p < 0.0001 else number(p, 3 if 0.04 < p < 0.06 else 2)


def percent(share: float) -> str:
    """Rounded down, so that no confidence is overstated."""
    return "–" if math.isnan(share) else f"{math.floor(100 * share + 1e-9)}%"


def by_pair(tests: Iterable[Test]) -> Iterable[tuple[tuple[str, str, str], list[Test]]]:
    tables = defaultdict(list)
    for test in tests:
        tables[test["region_name"], test["group_a"], test["group_b"]].append(test)
    return tables.items()


def render(design: Design, scans: Sequence[StudyScan], analysis: Analysis, notes: Sequence[str]) -> str:
    pages = Environment(
        loader=PackageLoader("napari_vangan.study"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {function.__name__: function for function in (label, number, p_value, percent, by_pair)}
    pages.filters["modality"] = lambda name: words.MODALITY_NAMES.get(name, name)
    pages.filters["method"] = words.METHODS.get
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    pages.globals |= {"plots": plots, "ALPHA": comparisons.ALPHA, "ranks": ranks, "version": __version__}

    primary = [key for key in design.primary if key in analysis.metrics and len(analysis.comparisons)]
    headline = [key for key in morphometry.HEADLINE if key in analysis.metrics]
    metrics = list(dict.fromkeys([*primary, *headline, *analysis.metrics]))
    made = analysis.comparisons.dropna(subset="p").to_dict("records")
    tests = sorted(made, key=lambda test: metrics.index(test["metric"]))
    records = [scan.measured.record for scan in scans]
    return pages.get_template("report.html").render(
        analysis=analysis,
        design=design.describe(),
        time_heading=design.time_heading,
        settings=design.settings,
        failures=design.failures,
        skipped=design.skipped,
        notes=notes,
        scans=scans,
        records=records,
        stacks=[record for record in records if len(record["shape"]) == 3],
        groups=[_counts(group, scans) for group in design.layout.groups],
        tests=tests,
        primary_tests=[test for test in tests if test["metric"] in primary],
        other_tests=[test for test in tests if test["metric"] not in primary],
        primary_panels=_panels(analysis, primary, tests),
        other_panels=_panels(analysis, metrics[len(primary) :], tests),
        depth_colours=", ".join(to_hex(DEPTH_COLOURS(step / 8)) for step in range(9)),
    )


def _counts(group: str, scans: Sequence[StudyScan]) -> Mapping[str, Any]:
    own = [scan for scan in scans if scan.entry.group == group]
    kept = [scan for scan in own if not scan.is_excluded]
    return {
        "name": group,
        "subjects": len({scan.entry.subject for scan in kept}),
        "scans": len(own),
        "accepted": sum(scan.review == ACCEPTED for scan in kept),
        "corrected": sum(scan.is_corrected for scan in kept),
        "excluded": len(own) - len(kept),
    }


def _panels(analysis: Analysis, metrics: Sequence[str], tests: Sequence[Test]) -> list[dict[str, Any]]:
    """For each metric and region: a title, the plot, and the tests that could be made."""
    subjects, layout = analysis.subjects, analysis.layout
    if subjects.empty:  # without a sheet, the plots show the scans
        layout = comparisons.Layout(["All scans"])
        subjects = analysis.summary.assign(subject=analysis.summary["scan"], group=layout.groups[0])
    return [
        {
            "title": label(metric) + (f", {region}" if region else ""),
            "plot": plot,
            "tests": [t for t in tests if (t["metric"], t["region_name"]) == (metric, region)],
        }
        for metric in metrics
        for region, rows in subjects.groupby("region_name", sort=False)
        if (plot := plots.plot(rows, metric, layout))
    ]
