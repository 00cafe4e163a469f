"""report.html: one file that needs no other, and no network."""

import base64
import math
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.colors import to_hex

from napari_vangan import __version__
from napari_vangan.morphometry import HEADLINE
from napari_vangan.morphometry.projection import DEPTH_COLOURS
from napari_vangan.settings import Settings
from napari_vangan.study import comparisons, plots, ranks
from napari_vangan.study.analysis import Analysis

UNITS = {  # as the end of a metric's key; longer ones first
    "_deg_per_mm": "°/mm",
    "_per_mm3": "per mm³",
    "_per_mm2": "per mm²",
    "_mm3": "mm³",
    "_mm2": "mm²",
    "_mm": "mm",
    "_um": "µm",
    "_deg": "°",
}


def label(metric: str) -> str:
    if metric in HEADLINE:
        return HEADLINE[metric]
    ending = next(filter(metric.endswith, UNITS), "")
    words = metric.removesuffix(ending).replace("p95", "95th percentile of").replace("_", " ").capitalize()
    return f"{words} ({UNITS[ending]})" if ending else words


def number(value: float, digits: int = 3, sign: str = "") -> str:
    """`digits` significant digits or all the whole ones, and never an exponent."""
    if math.isnan(value):
        return "–"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
    text = f"{value:{sign},.{min(decimals, 9)}f}" if value else "0"
    return (text.rstrip("0").rstrip(".") if "." in text else text).replace("-", "−")


def p_value(p: float) -> str:
    return "<0.0001" if p < 0.0001 else number(p, 3 if 0.04 < p < 0.06 else 2)


def render(
    analysis: Analysis, settings: Settings, failures: Mapping[str, str], skipped: Mapping[str, str]
) -> str:
    pages = Environment(
        loader=PackageLoader("napari_vangan.study"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"label": label, "number": number, "p_value": p_value}
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    pages.globals |= {"plots": plots, "ALPHA": comparisons.ALPHA, "ranks": ranks, "version": __version__}

    metrics = [key for key in HEADLINE if key in analysis.metrics]
    metrics += [key for key in analysis.metrics if key not in HEADLINE]
    tests = sorted(analysis.comparisons.to_dict("records"), key=lambda test: metrics.index(test["metric"]))
    subjects = analysis.subjects
    if subjects.empty:  # without a sheet, the plots show the scans
        subjects = analysis.scans.assign(subject=analysis.scans["scan"], group="All scans")
    return pages.get_template("report.html").render(
        analysis=analysis,
        depth_colours=", ".join(to_hex(DEPTH_COLOURS(step / 8)) for step in range(9)),
        settings=settings,
        failures=failures,
        skipped=skipped,
        records=[outcome.record for _, outcome in analysis.done],
        scans=[(*done, flags) for done, flags in zip(analysis.done, analysis.flags, strict=True)],
        groups=[
            (name, len(rows), rows["scans"].sum())
            for name, rows in analysis.subjects.groupby("group", sort=False)
        ],
        tests=tests,
        findings=[test for test in tests if test["p_adjusted"] < comparisons.ALPHA],
        dot_plots={metric: plot for metric in metrics if (plot := plots.dot_plot(subjects, metric))},
    )
