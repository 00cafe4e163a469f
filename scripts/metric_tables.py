"""Write the tables of docs/metrics.md from the table of metrics: python scripts/metric_tables.py"""

import re
from itertools import groupby
from pathlib import Path

from napari_vangan.morphometry import METRICS

PAGE = Path(__file__).parents[1] / "docs" / "metrics.md"
WRITTEN = re.compile(r"(<!-- From here.*?-->\n).*?(<!-- End)", re.DOTALL)


def tables():
    lines = []
    for group, metrics in groupby((m for m in METRICS.values() if 3 in m.ndims), lambda m: m.group):
        lines += ["", f"### {group}", "", "| Name | In a picture | Label | Definition |", "|---|---|---|---|"]
        for metric in metrics:
            flat = f"`{metric.in_a_picture[0]}`" if metric.in_a_picture else "none"
            flat = "same" if 2 in metric.ndims else flat
            lines.append(f"| `{metric.key}` | {flat} | {metric.title} | {metric.definition} |")
    return "\n".join([*lines, "", ""])


def refreshed(page):
    return WRITTEN.sub(lambda found: found[1] + tables() + found[2], page)


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
