"""Evidently's column drift with its defaults, run by the Python of an environment that has it.

It takes a folder of pairs of Parquet files, and prints each pair's drifted columns, the most first.
"""

import json
import os
import sys
from pathlib import Path

os.environ["DO_NOT_TRACK"] = "true"

import pandas as pd
from evidently import Report
from evidently.metrics import ValueDrift


def drifted(current: pd.DataFrame, baseline: pd.DataFrame) -> list[str]:
    """An empty column has no values to test, and counts as drifted most."""
    scores = dict.fromkeys(current.columns[current.isna().all()], float("inf"))
    report = Report([ValueDrift(column=name) for name in current if name not in scores])
    kept = [frame.drop(columns=list(scores)) for frame in (current, baseline)]
    for metric in report.run(*kept).dict()["metrics"]:
        config = metric["config"]
        ratio = metric["value"] / config["threshold"]
        scores[config["column"]] = (
            1 / max(ratio, 1e-300) if "p_value" in config["method"] else ratio
        )
    return sorted((name for name in scores if scores[name] >= 1), key=lambda name: -scores[name])


if __name__ == "__main__":
    pairs = [sorted(each.iterdir(), reverse=True) for each in sorted(Path(sys.argv[1]).iterdir())]
    print(json.dumps([drifted(*map(pd.read_parquet, pair)) for pair in pairs]))
