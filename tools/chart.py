"""Draw the results of `gcbackend bench --json` as a bar chart, beside the peers'.

python tools/chart.py results.json -o docs/moves.svg --ops permute gather
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

OURS = "gcbackend"
COLOURS = {
    OURS: "#0b5cad",
    "torch": "#f2b27e",
    "torch.compile": "#d9703a",
    "jax": "#b39bd0",
    "cupy": "#a8a8a8",
    "npp": "#84b547",
    "clesperanto": "#d9b93a",
    "opencv": "#5fb3b3",
    "opencv.1": "#a5d8d8",
}

Result = dict[str, Any]
# For each row of the chart, its cases: each library's share of the copy.
Rows = dict[str, list[dict[str, float]]]


def shares(result: Result) -> dict[str, float]:
    times = {OURS: result["seconds"], **result["peers"]}
    return {name: result["share_of_copy"] * times[OURS] / time for name, time in times.items()}


def rows_of_cases(results: list[Result]) -> Rows:
    return {f"{result['op']} {result['name']}": [shares(result)] for result in results}


def rows_of_means(results: list[Result]) -> Rows:
    """A row for each op of each cases file."""
    groups = defaultdict(list)
    for result in results:
        groups[result["op"], result["suite"]].append(shares(result))
    ops = [op for op, _ in groups]
    rows: Rows = {}
    for (op, suite), group in groups.items():
        label = op if ops.index(op) == len(rows) else f"{op}, {suite}"
        rows[f"{label} ({len(group)})"] = group
    return rows


def bars_of(cases: list[dict[str, float]]) -> dict[str, tuple[float, str]]:
    """Each library's mean over the cases that it ran, and a label that says if it missed some."""
    bars = {}
    for name in COLOURS:
        if ran := [case[name] for case in cases if name in case]:
            mean = geometric_mean(ran)
            bars[name] = mean, f"{mean:.0%}" + (f" on {len(ran)}" if len(ran) < len(cases) else "")
    return bars


def draw(rows: Rows, title: str) -> Figure:
    groups = [bars_of(cases) for cases in rows.values()]
    height = sum(len(row) + 1 for row in groups)
    figure = Figure(figsize=(8, 1.3 + 0.125 * height), layout="constrained")
    axes = figure.subplots()
    top, centres = 0, []
    for row in groups:
        for place, (name, (share, label)) in enumerate(row.items(), top):
            bar = axes.barh(place, share, height=0.9, color=COLOURS[name])
            weight = "bold" if name == OURS else "normal"
            axes.bar_label(bar, [label], padding=2, fontsize=7, fontweight=weight)
        centres.append(top + (len(row) - 1) / 2)
        top += len(row) + 1
    axes.axvline(1, color="0.5", linewidth=0.8, linestyle=":", zorder=0)
    axes.set_yticks(centres, list(rows))
    axes.set_ylim(height - 1, -1)
    axes.set_xlabel("speed as a share of the device's copy (longer is faster)")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(left=False)
    axes.spines[["top", "right"]].set_visible(False)
    names = [name for name in COLOURS if any(name in row for row in groups)]
    handles = [Patch(color=COLOURS[name]) for name in names]
    figure.legend(handles, names, loc="outside lower center", ncols=len(names), frameon=False)
    axes.set_title(title)
    return figure


def _is_drawn(result: Result, ops: list[str] | None) -> bool:
    # Most pipelines are not bound by memory, so their share of the copy says little.
    return result["op"] in ops if ops else result["suite"] != "pipelines"


def main() -> None:
    parser = argparse.ArgumentParser(description="Draw bench's JSON as a bar chart.")
    parser.add_argument("files", nargs="+", type=Path, metavar="JSON")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an .svg or .png file")
    parser.add_argument("--ops", nargs="+", metavar="OP", help="only these ops")
    parser.add_argument("--means", action="store_true", help="each op's geometric mean")
    parser.add_argument("--title", default="")
    args = parser.parse_args()

    results = [result for path in args.files for result in json.loads(path.read_bytes())]
    results = [result for result in results if _is_drawn(result, args.ops)]
    if not results:
        parser.error("there is no result to draw")
    figure = draw(rows_of_means(results) if args.means else rows_of_cases(results), args.title)
    # Text stays text, and the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        figure.savefig(args.output, dpi=110, metadata={"Date": None})


if __name__ == "__main__":
    main()
