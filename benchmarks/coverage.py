"""Coverage, width and false positives of the intervals.

    python -m benchmarks.coverage [--data-sets 200] [CELL_NUMBER ...]

Each cell's figures are saved as it ends, so cells can be run one at a time.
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
from lossgap.engine.runner import run_locally
from lossgap.inference.comparisons import Replicates
from lossgap.methods import METHODS
from lossgap.summary import summarise
from tests.helpers import study_of

SAVED = Path(__file__).parent / "results" / "coverage.json"
FEATURES = MATTER + NOISE
FIELDS = ("estimate", "lower", "upper", "p_value", "rank_lower", "rank_upper")
SAME_SUBSAMPLES = {"subsampling": ("subsampling_quantile", "jackknife")}
Figures = dict[str, Any]


def run_once(cell: Cell, seed: int) -> dict[tuple[str, str | None, str], Figures]:
    """By method, cause and interval: each field for each feature, and one comparison."""
    study = study_of(cell.table(seed), **cell.spec(), seed=seed)
    result, replicates = summarise(study, run_locally(study))
    found, interval = {}, study.spec.interval.method
    flagged = [each.columns[0] for each in result.warnings if each.code == "stand_in"]
    for block, stored in zip(result.methods, replicates, strict=True):
        rows = {row.feature: dict(row) for row in block.importances}
        figures: Figures = {name: [rows[feature][name] for feature in FEATURES] for name in FIELDS}
        figures["warned"] = [feature in flagged for feature in FEATURES]
        if len(stored.values) > 1:
            difference = stored.compare(*MATTER)
            figures["difference"] = [difference.lower, difference.upper]
        found[block.method, block.cause, interval] = figures
        for other in SAME_SUBSAMPLES.get(interval, ()):
            found[block.method, block.cause, other] = _under(other, stored)
    return found


def _under(interval: str, stored: Replicates) -> Figures:
    asked = stored.sampling.interval.model_copy(update={"method": interval})
    inference = stored.sampling.model_copy(update={"interval": asked}).infer(
        np.array(stored.values, dtype=float), np.array(stored.errors_over_rows)
    )
    return {name: getattr(inference, name).tolist() for name in FIELDS[:4]}


def tally(cell: Cell, method: str, runs: list[Figures]) -> Figures:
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


def render(saved: list[Figures]) -> str:
    """One line for each kind of cell, with the range of each figure over its cells."""

    def kind(row: Figures) -> str:
        if row["interval"] != "half_sampling":
            return f"`{row['interval']}`"
        if row["cell"].startswith("5% positives, n = 200"):
            return "Default, with 10 positive rows"
        return f"Default, `{CELLS[row['number']].learner}`"

    def span(rows: list[Figures], name: str, part: slice, form: str = ".0%") -> str:
        values = [value for row in rows for value in row.get(name, [])[part]]
        ends = [format(end(values), form) for end in (min, max)] if values else []
        return " to ".join(dict.fromkeys(ends))

    lines = []
    for name in sorted({kind(row) for row in saved}):
        rows = [row for row in saved if kind(row) == name]
        covers = [span(rows, "coverage", part) for part in (slice(2), slice(2, 4))]
        others = [span(rows, each, slice(None)) for each in ("false_positives", "difference")]
        lines.append([name, len(rows), *covers, span(rows, "width", slice(2), ".2f"), *others])
    header = ["Covers effects", "Covers noise", "Width", "Flags noise", "Covers x1 - x3"]
    return table(["Interval and learner", "Cases", *header], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="*", type=int, default=range(len(CELLS)))
    parser.add_argument("--data-sets", type=int, default=200)
    arguments = parser.parse_args()
    saved = json.loads(SAVED.read_text()) if SAVED.exists() else []
    with pool() as executor:
        for number in arguments.cells:
            cell, started = CELLS[number], time.monotonic()
            runs = each(executor, partial(run_once, cell), arguments.data_sets)
            rows = [
                {"number": number, "cell": cell.name, "method": method, "cause": cause}
                | {"interval": interval}
                | tally(cell, method, [run[method, cause, interval] for run in runs])
                for method, cause, interval in runs[0]
            ]
            print(f"{number}: {cell.name}, {time.monotonic() - started:.0f} s", flush=True)
            saved = [row for row in saved if row["number"] != number] + rows
            saved.sort(key=lambda row: row["number"])
            SAVED.write_text("[\n" + ",\n".join(map(json.dumps, saved)) + "\n]\n")
    publish("intervals.md", "coverage", render(saved))


if __name__ == "__main__":
    main()
