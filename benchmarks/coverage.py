"""Coverage, width and false positives of the intervals.

    python -m benchmarks.coverage [--data-sets 200] [--keep FOLDER] [CELL_NUMBER ...]

Each cell's figures are saved as it ends, so cells can be run one at a time. With --keep, a
change to the intervals can be tried without fitting again.
"""

import argparse
import json
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.coverage_cells import CELLS, MATTER, NOISE, Cell
from benchmarks.shared import each, pool, publish, table
from lossgap.methods import METHODS
from lossgap.plan import Output, Plan, plan_for
from lossgap.spec import Spec
from lossgap.summary.comparing import Reruns

SAVED = Path(__file__).parent / "results" / "coverage.json"
FEATURES = MATTER + NOISE
FIELDS = ("estimate", "lower", "upper", "p_value", "rank_lower", "rank_upper")
SAME_RERUNS = {"subsampling": ("subsampling_quantile", "jackknife")}
Figures = dict[str, Any]


def run_once(
    cell: Cell, keep: Path | None, seed: int
) -> dict[tuple[str, str | None, str], Figures]:
    """By method, cause and interval: each field for each feature, and one comparison."""
    spec = Spec.model_validate(cell.spec() | {"seed": seed})
    output = _finish(plan_for(cell.table(seed), spec), keep and keep / f"{seed}.json")
    found = {}
    flagged = [w["columns"][0] for w in output["result"]["warnings"] if w["code"] == "stand_in"]
    for block, stored in zip(output["result"]["methods"], output["reruns"], strict=True):
        rows = {row["feature"]: row for row in block["importances"]}
        figures: Figures = {name: [rows[feature][name] for feature in FEATURES] for name in FIELDS}
        figures["warned"] = [feature in flagged for feature in FEATURES]
        reruns, interval = Reruns.model_validate(stored), spec.interval.method
        if len(reruns.values) > 1:
            difference = reruns.compare(*MATTER)
            figures["difference"] = [difference.lower, difference.upper]
        found[block["method"], block["cause"], interval] = figures
        for other in SAME_RERUNS.get(interval, ()):
            found[block["method"], block["cause"], other] = _under(other, reruns)
    return found


def _finish(plan: Plan, kept: Path | None) -> Output:
    outputs = json.loads(kept.read_text()) if kept and kept.exists() else []
    for unit in range(len(outputs), plan.units - 1):
        outputs.append(plan.run(unit, outputs))
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(outputs))
    return plan.run(plan.units - 1, outputs)


def _under(interval: str, reruns: Reruns) -> Figures:
    asked = reruns.sampling.interval.model_copy(update={"method": interval})
    inference = reruns.sampling.model_copy(update={"interval": asked}).infer(
        np.array(reruns.values, dtype=float), np.array(reruns.errors_over_rows)
    )
    return {name: getattr(inference, name).tolist() for name in FIELDS[:4]}


def summarise(cell: Cell, method: str, runs: list[Figures]) -> Figures:
    values = {name: np.array([run[name] for run in runs], dtype=float) for name in runs[0]}
    estimate, lower, upper, p_value = (values[name] for name in FIELDS[:4])
    truth, matter = estimate.mean(axis=0), slice(len(MATTER))
    population = [cell.population_value(method, feature) for feature in MATTER]
    figures = {
        "data_sets": len(runs),
        "coverage": _share(lower, truth, upper),
        "width": (upper - lower).mean(axis=0)[matter] / (2 * 1.96 * estimate.std(axis=0)[matter]),
    }
    if None not in population:
        figures["population"] = _share(lower[:, matter], population, upper[:, matter])
    if METHODS[method].is_conditional:
        figures["false_positives"] = (p_value[:, len(MATTER) :] < 0.05).mean(axis=0)
    if "false_positives" in figures and "warned" in values:
        unwarned = (p_value < 0.05) & (values["warned"] == 0)
        figures["unwarned"] = unwarned[:, len(MATTER) :].mean(axis=0)
    if "difference" in values:
        ranks = 1 + np.argsort(np.argsort(-truth))
        figures["ranks"] = _share(values["rank_lower"], ranks, values["rank_upper"])
        low, high = values["difference"].T
        figures["difference"] = [_share(low, truth[0] - truth[1], high)]
    return {name: np.round(value, 3).tolist() for name, value in figures.items()}


def _share(lower: Any, truth: Any, upper: Any) -> Any:
    return ((lower <= truth) & (truth <= upper)).mean(axis=0)


def render(saved: list[Figures], is_default: bool) -> str:
    def shares(row: Figures, name: str, part: slice, misses: Any = lambda share: False) -> str:
        shown = [_marked(f"{100 * v:.0f}", misses(v)) for v in row.get(name, [])[part]]
        return ", ".join(shown)

    def lowest(row: Figures, name: str) -> str:
        return _marked(f"{100 * min(row[name]):.0f}", min(row[name]) < 0.92) if name in row else ""

    rows = [
        [
            row["cell"],
            row["method"] + (f", cause {row['cause']}" if row["cause"] else ""),
            *([] if is_default else [row["interval"]]),
            shares(row, "coverage", slice(2), lambda share: share < 0.92),
            shares(row, "coverage", slice(2, 4), lambda share: share < 0.92),
            ", ".join(_marked(f"{width:.2f}", width > 1.4) for width in row["width"]),
            shares(row, "false_positives", slice(2), lambda share: share > 0.05),
            shares(row, "unwarned", slice(2), lambda share: share > 0.05),
            shares(row, "population", slice(2)),
            *([lowest(row, "ranks"), lowest(row, "difference")] if is_default else []),
        ]
        for row in saved
        if (row["interval"] == "half_sampling") == is_default
    ]
    figures = ["Covers x1, x3", "Covers x4, x5", "Width", "Flags x4, x5", "Unwarned", "Population"]
    header = [*figures, "Ranks", "x1 - x3"] if is_default else ["Interval", *figures]
    return table(["Cell", "Method", *header], rows)


def _marked(text: str, is_miss: bool) -> str:
    return f"**{text}**" if is_miss else text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="*", type=int, default=range(len(CELLS)))
    parser.add_argument("--data-sets", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="where fold scores are kept, and reused from")
    arguments = parser.parse_args()
    saved = json.loads(SAVED.read_text()) if SAVED.exists() else []
    with pool() as executor:
        for number in arguments.cells:
            cell, started = CELLS[number], time.monotonic()
            keep = arguments.keep and arguments.keep / str(number)
            runs = each(executor, partial(run_once, cell, keep), arguments.data_sets)
            rows = [
                {"number": number, "cell": cell.name, "method": method, "cause": cause}
                | {"interval": interval}
                | summarise(cell, method, [run[method, cause, interval] for run in runs])
                for method, cause, interval in runs[0]
            ]
            print(f"{number}: {cell.name}, {time.monotonic() - started:.0f} s", flush=True)
            saved = [row for row in saved if row["number"] != number] + rows
            saved.sort(key=lambda row: row["number"])
            SAVED.write_text("[\n" + ",\n".join(map(json.dumps, saved)) + "\n]\n")
    publish("intervals.md", "default", render(saved, is_default=True))
    publish("intervals.md", "others", render(saved, is_default=False))


if __name__ == "__main__":
    main()
