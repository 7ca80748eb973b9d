"""Gaps and alerts: planted faults, false alarms, coverage, a peer's split, and time.

    python -m benchmarks.gaps FOLDER [--peer PYTHON] [--only faults quiet ...] [--scale 0.2]

FOLDER has credit.csv and Telco-Customer-Churn.csv. PYTHON is that of an environment with
Evidently and pandas 2.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.stats.oaxaca import OaxacaBlinder

from benchmarks import gaps_tables as real
from benchmarks.gaps_designs import DESIGNS, NAMES, figures
from benchmarks.shared import friedman, publish, table
from lossgap.analysis.study import Baseline, make_study
from lossgap.analysis.workflow import Analysis
from lossgap.engine.plan import Plan
from lossgap.models.contributions import Explainer
from lossgap.models.fitted.opening import open_model
from lossgap.spec import Spec
from lossgap.tables.io import read_table

FIRST_SEED = 100
PEER_CASES = 20  # of each line


def share(flags: Sequence[object]) -> str:
    return f"{np.mean([bool(each) for each in flags]):.1%}" if flags else "-"


def count(usual: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + max(round(usual * ARGS.scale), 1))


def peer(cases: Sequence[real.Months]) -> list[list[str]]:
    """The columns that Evidently finds drifted, in some of the cases."""
    if not ARGS.peer:
        return []
    with tempfile.TemporaryDirectory() as folder:
        for at, case in enumerate(cases):
            (place := Path(folder, f"{at:04}")).mkdir()
            for name in ("current", "baseline"):
                frame = getattr(case, name).drop(columns=case.target)
                texts = dict.fromkeys(frame.select_dtypes("category"), object)
                frame.astype(texts).to_parquet(place / name, index=False)
        command = [ARGS.peer, "-P", Path(__file__).with_name("gaps_peer.py"), folder]
        return json.loads(subprocess.check_output(command))


def faults() -> str:
    found = defaultdict(list)
    for seed, source in product(count(4), real.REPORTED):
        for kind, name, case in real.harmful_faults(real.dealt(source, ARGS.folder, seed)):
            result = case.run()
            is_named = bool(result.alerts) and result.alerts[0].feature == name
            found[kind].append((is_named, real.others_that_matter(result, name), name, case))
    rows, everything = [], [[], [], [], []]
    # The peer's cases are spread evenly over the tables and seeds.
    some = {kind: cases[:: -(-len(cases) // PEER_CASES)] for kind, cases in found.items()}
    answers = iter(peer([each[-1] for cases in some.values() for each in cases]))
    for kind, cases in found.items():
        named, others, *_ = zip(*cases, strict=True)
        drifted = list(zip((each[2] for each in some[kind]), answers, strict=False))
        first = [columns[:1] == [name] for name, columns in drifted]
        more = [set(columns) - {name} for name, columns in drifted]
        rows.append([kind.capitalize(), len(cases), *map(share, (named, others, first, more))])
        for total, own in zip(everything, (named, others, first, more), strict=True):
            total += own
    header = ["Fault", "Cases", "Named first", "Another matters", "Evidently: first", "Another"]
    return table(header, [*rows, ["All", len(everything[0]), *map(share, everything)]])


def quiet() -> str:
    credit, telco, diamonds, _ = real.REPORTED
    lines = [(credit, 500, 100), (telco, 1200, 60), (diamonds, 5000, 100)]
    rows = []
    for source, size, usual in [*lines, (real.FLIGHTS, 100_000, 5)]:
        alerts, cases = [], []
        for seed in count(usual):
            cases += [case := real.dealt(source, ARGS.folder, seed, size)][
                : len(cases) < min(PEER_CASES, 1e5 / size)
            ]
            alerts.append(case.run().alerts)
        rows.append([source.source, f"{size:,}", len(alerts), share(alerts), share(peer(cases))])
    return table(["Table", "Rows", "Pairs", "An alert", "Evidently: a column"], rows)


def unused() -> str:
    """Beside the same pairs without the shift, which alert by chance."""
    plain, shifted, cases = [], [], []
    for seed in count(20):
        case = real.dealt(real.REPORTED[0], ARGS.folder, seed)
        tenths = np.arange(real.MONTH) % 10 + 0.5
        baseline, current = case.baseline.assign(fee=tenths), case.current.assign(fee=12 * tenths)
        cases.append(case._replace(baseline=baseline, current=current))
        plain.append(case.run().alerts)
        shifted.append(cases[-1].run().alerts)
    row = [len(cases), share(plain), share(shifted), share(peer(cases[:PEER_CASES]))]
    return table(["Pairs", "An alert without the shift", "With it", "Evidently"], [row])


def relation() -> str:
    """In the current month, the rows of one kind get the bad outcome more often."""
    credit, telco, *_ = real.REPORTED
    changes = [
        (credit, "Home", "Home == 'rent'", "bad"),
        (credit, "Age", "Age < 28", "bad"),
        (telco, "PaperlessBilling", "PaperlessBilling == 'No'", "Yes"),
    ]
    rows = []
    for source, column, where, outcome in changes:
        found = []
        for seed in count(20):
            case = real.dealt(source, ARGS.folder, seed)
            is_hit = case.current.eval(where) & (
                np.random.default_rng(seed).random(real.MONTH) < 0.4
            )
            changed = case.current[case.target].mask(is_hit, outcome)
            case = case._replace(current=case.current.assign(**{case.target: changed}))
            gap = case.run(positive=outcome).gaps[0]
            located = [each.feature for each in gap.unexplained.located]
            has_part = any(part.verdict == "matters" for part in gap.parts)
            flags = gap.unexplained.p_value < 0.05, has_part, located[:1] == [column]
            found.append((gap.estimate, gap.unexplained.estimate, *flags))
        whole, rest, *flags = zip(*found, strict=True)
        rows.append([f"`{where}`", f"{sum(rest) / sum(whole):.0%}", *map(share, flags)])
    header = ["Rows", "Of the gap, unexplained", "Significant", "A part matters", "Located first"]
    return table(header, rows)


def coverage() -> str:
    rows = []
    for design in DESIGNS:
        truth, held = design.truth(), defaultdict(list)
        for seed in count(180):
            for key, each in figures(design.run(seed)).items():
                held[key] += [each.lower <= truth[key] <= each.upper] if key in truth else []
        cells = []
        for kind in ("gap", "unexplained", *[None]):
            own = [
                v
                for (_, name), v in held.items()
                if v and (name == kind if kind else name in NAMES)
            ]
            means = [np.mean(each) for each in own]
            cells.append(f"{np.mean(means):.1%} ({min(means):.0%})")
        rows.append([design.name, f"{design.rows:,}", *cells])
    return table(["Design", "Rows", "Gaps", "Unexplained", "Parts"], rows)


def oaxaca() -> str:
    """Differences are in our standard errors."""
    design, found = DESIGNS[0], []
    for seed in count(12):
        rng = np.random.default_rng(seed)
        current, baseline = (design.table(rng, 1000, it) for it in (True, False))
        both = pd.concat([current.assign(is_current=1), baseline.assign(is_current=0)])
        gap = real.gaps_of(both, "y", between="is_current", families=False).gaps[0]
        x = sm.add_constant(both[[*NAMES, "is_current"]]).to_numpy()
        split = OaxacaBlinder(both.y.to_numpy(), x, 6, swap=False)
        # Its first group is that of 0, and a weight of 1 takes that group's slopes.
        unexplained = -split.two_fold(two_fold_type="self_submitted", submitted_weight=1).params[0]
        slopes = sm.OLS(baseline.y, sm.add_constant(baseline[NAMES])).fit().params[NAMES]
        theirs = slopes * (current[NAMES].mean() - baseline[NAMES].mean())
        pairs = [(gap.unexplained, unexplained), *((it, theirs[it.feature]) for it in gap.parts)]
        found.append([abs(it.estimate - v) * 3.97 / (it.upper - it.lower) for it, v in pairs])
    sizes = np.array(found)
    sides = {"Unexplained": sizes[:, 0], "Parts": sizes[:, 1:]}
    rows = [[name, f"{each.mean():.2f}", f"{each.max():.2f}"] for name, each in sides.items()]
    return table(["", "Mean difference", "Largest"], rows)


def speed() -> str:
    """In seconds of one core. Reading the files and the job's other questions are in neither."""
    train, current, baseline = (pd.DataFrame(friedman(100_000, 50, seed)) for seed in range(3))
    model = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1).fit(train.drop(columns="y"), train.y)
    spec = Spec(target="y", methods=["permutation"], interval="none", features=["x1"], draws=1)
    tables = read_table(current), Baseline(read_table(baseline))
    study = make_study(tables[0], spec, model=open_model(model), baseline=tables[1])
    x, players = study.sets.sample.x, [(at,) for at in range(50)]

    def contributions() -> float:
        started = time.process_time()
        explainer = Explainer(study.joint.fitted_model(), players, x[100_000:])
        for rows in np.array_split(x, 10):
            explainer.explain(rows)
        return time.process_time() - started

    def gaps() -> float:
        plan, seconds = Plan(Analysis(study)), 0.0
        while plan.stages:
            started, is_ours = time.process_time(), plan.stages[0].name.endswith("gaps")
            plan = plan.advance(map(plan.run, range(plan.forecast.stage_tasks)))
            seconds += (time.process_time() - started) * is_ours
        return seconds

    alone, ours = np.min([(contributions(), gaps()) for _ in range(2)], axis=0)
    row = [f"{alone:.1f} s", f"{ours:.1f} s", f"{ours / alone:.2f}"]
    return table(["Contributions of both tables", "Gaps, with those", "Ratio"], [row])


STUDIES = {
    each.__name__: each for each in (faults, quiet, unused, relation, coverage, oaxaca, speed)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=STUDIES)
    parser.add_argument("--scale", type=float, default=1, help="of the usual number of cases")
    ARGS = parser.parse_args()
    for name in ARGS.only:
        publish("benchmarks/results/gaps.md", name, STUDIES[name]())
