"""Tables and shortcuts for all tests."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import lossgap
from lossgap.sample import Sample

ROOT = Path(__file__).parent.parent
PUBLIC_DATA = ROOT.parent / "shared" / "data"
FEW_TREES = {"n_estimators": 20}


def public(name):
    """One of the public tables, which their licences keep out of this repository."""
    if not (PUBLIC_DATA / name).exists():
        pytest.skip(f"{name} is not beside the repository")
    return PUBLIC_DATA / name


def linear_table(rows=300, seed=0, rho=0.0, noise=1.0):
    """y = 2a + b + noise; c is correlated with a, and d with nothing."""
    a, b, c, d, error = np.random.default_rng(seed).standard_normal((5, rows))
    c = rho * a + np.sqrt(1 - rho**2) * c
    return {"a": a, "b": b, "c": c, "d": d, "y": 2 * a + b + noise * error}


def messy_table(rows=200, seed=0, classes=0):
    """Gaps in numbers and in a category; `size` and `town` matter."""
    rng = np.random.default_rng(seed)
    size, town = rng.normal(size=rows), rng.integers(4, size=rows)
    signal = 2 * size + 3.0 * (town == 1) + 0.5 * rng.normal(size=rows)
    labels = np.array(["low", "mid", "high"])
    cuts = np.quantile(signal, np.arange(1, classes) / classes) if classes else None
    return {
        "size": np.where(rng.random(rows) < 0.1, np.nan, size),
        "town": [[None, "Ayr", "Bath", "Cork"][at] for at in town],
        "noise": rng.normal(size=rows),
        "y": labels[np.searchsorted(cuts, signal)].tolist() if classes else signal,
    }


def csv_of(table):
    return pl.DataFrame(table).write_csv().encode()


def quick(table, target="y", **spec):
    """The linear learner, and no interval unless one is asked for."""
    return lossgap.importance(table, target, **{"learner": "linear", "interval": "none", **spec})


def rows_of(result, block=0):
    return {row.feature: row for row in result.methods[block].importances}


def estimates(result, block=0):
    return {name: row.estimate for name, row in rows_of(result, block).items()}


def warned(result, code):
    """The columns of each warning with this code."""
    return [warning.columns for warning in result.warnings if warning.code == code]


def sample_of(x, y, levels=None, n_classes=0, weight=None, cluster=None, **others):
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    weight = np.ones(len(y)) if weight is None else weight / np.mean(weight)
    cluster = np.arange(len(y)) if cluster is None else cluster
    return Sample(x, levels or (0,) * x.shape[1], y, n_classes, weight, cluster, **others)


SMALL = csv_of(linear_table(60))
TINY_JOB = {"learner": "linear", "methods": ["permutation"], "interval": {"subsamples": 2}}


def unruly(subsamples=2, **params):
    """A job for the learner in tests/plugin."""
    learner = {"name": "unruly", "params": params}
    return TINY_JOB | {"learner": learner, "interval": {"subsamples": subsamples}}


def problem(reply, status, code):
    """Check that a reply is this problem, and return its detail."""
    assert reply.headers["content-type"] == "application/problem+json"
    body = reply.json()
    assert (reply.status_code, body["status"], body["code"]) == (status, status, code), body
    return body["detail"]


def differences(now, then, path=""):
    """Where JSON departs from an earlier version, beyond new fields and rounding error."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name, value in then.items():
            yield from differences(now.get(name, "absent"), value, f"{path}/{name}")
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        for at, pair in enumerate(zip(now, then, strict=True)):
            yield from differences(*pair, f"{path}/{at}")
    elif now != (pytest.approx(then, rel=1e-8, abs=1e-12) if isinstance(then, float) else then):
        yield f"{path}: {then!r} became {now!r}"
