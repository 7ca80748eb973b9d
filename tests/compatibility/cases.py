"""The jobs whose released results are saved in released/results.json.

To save them again, run this file with the released commit on the path.
"""

import json
from pathlib import Path

import numpy as np

import lossgap

SAVED = Path(__file__).parent / "released" / "results.json"
ROWS = 160
REFITS = ["loco", "permute_relearn", "conditional_relearn"]
COMMON = ["permutation", "conditional", "loco"]
WILLIAMSON = ["williamson", "williamson_in_sample"]
EVERY = ["permutation", "conditional", *REFITS, *WILLIAMSON, "zero_coefficient", "shapley"]
BOOSTING = {"name": "gradient_boosting", "params": {"n_estimators": 15}}
FOREST = {"name": "random_forest", "params": {"n_estimators": 15}}
NETWORK = {"name": "neural_network", "params": {"max_iter": 4}}
STACK = {"name": "stack", "params": {"learners": ["linear", "gradient_boosting"]}}
SURVIVAL = {"target": "time", "event": "status", "event_values": [1]}
COMPETING = SURVIVAL | {"event_values": [1, 2]}
COLUMNS = ["a", "near_a", "curve", "gappy", "town"]
WIDER = [*COLUMNS, "e", "f", "g"]

CASES = {
    "linear": {"methods": EVERY},
    "linear, two classes": {"target": "flag", "methods": EVERY},
    "linear, three classes": {"target": "grade", "methods": EVERY, "loss": "brier"},
    "cox": SURVIVAL | {"methods": [*COMMON, "zero_coefficient", "shapley"]},
    "cox, competing": COMPETING | {"methods": ["conditional", *REFITS], "loss": "brier"},
    "boosting": {"learner": BOOSTING, "methods": [*COMMON, *WILLIAMSON]},
    "boosting, tuned": {"learner": "gradient_boosting", "methods": COMMON},
    "boosting, two classes": {"target": "flag", "learner": BOOSTING, "loss": "auc"},
    "boosting, three classes": {"target": "grade", "learner": BOOSTING, "methods": COMMON},
    "forest": {"learner": FOREST, "methods": [*COMMON, "breiman_cutler"]},
    "forest, two classes": {"target": "flag", "learner": FOREST, "methods": "breiman_cutler"},
    "forest, three classes": {"target": "grade", "learner": FOREST, "loss": "error_rate"},
    "forest, survival": SURVIVAL | {"learner": FOREST, "methods": [*COMMON, "breiman_cutler"]},
    "forest, competing": COMPETING | {"learner": FOREST, "methods": "breiman_cutler"},
    "network": {"learner": NETWORK},
    "network, classes": {"target": "grade", "learner": NETWORK, "methods": "permutation"},
    "stack": {"learner": STACK, "interval": "none"},
    "clusters": {"cluster": "site", "methods": ["conditional", "loco", "shapley"]},
    "clusters, shuffled": {"cluster": "site", "methods": ["permutation", "permute_relearn"]},
    "clusters, forest": {"cluster": "site", "learner": FOREST, "methods": "breiman_cutler"},
    "time": {"time_order": "day", "methods": ["conditional", "loco"], "learner": BOOSTING},
    "time, shuffled": {"time_order": "day", "methods": "permutation"},
    "weights": {"weight": "mass", "methods": ["conditional", "loco", "williamson"]},
    "weights, survival": SURVIVAL | {"weight": "mass", "learner": FOREST},
    "weights, shuffled": {"weight": "mass", "methods": "permutation", "target": "flag"},
    "groups": {"groups": {"g": ["a", "near_a"], "h": ["town", "curve"]}, "methods": EVERY},
    "sampled shapley": {"columns": WIDER, "methods": "shapley"},
    "bootstrap": {"resampling": "bootstrap", "repeats": 2, "loss": "absolute_error"},
    "flexible": {"sampler": "flexible", "draws": 3, "seed": 7, "adjust": "fdr"},
    "subsampling": {"interval": {"method": "subsampling", "subsamples": 6}, "adjust": "none"},
    "quantiles": {"interval": {"method": "subsampling_quantile", "subsamples": 6}},
    "jackknife": {"interval": {"method": "jackknife", "subsamples": 6, "level": 0.9}},
    "influence": {"interval": "influence", "methods": ["loco", "williamson"]},
}


def table():
    rng = np.random.default_rng(12)
    a, near, curve, gappy, e, f, g, noise = rng.standard_normal((8, ROWS))
    town = rng.integers(4, size=ROWS)
    y = 1.5 * a + gappy + (town == 1) + 0.4 * a**2 + noise
    times = rng.exponential(1 / np.array([np.full(ROWS, 0.5), np.exp(a), np.exp(gappy) / 2]))
    return {
        "a": a,
        "near_a": a + 0.5 * near,
        "curve": a**2 + 0.3 * curve,
        "gappy": np.where(rng.random(ROWS) < 0.1, np.nan, gappy),
        "town": [[None, "Ayr", "Bath", "Cork"][at] for at in town],
        **{"e": e, "f": f, "g": g, "y": y, "flag": y > 1},
        "grade": np.array(["low", "mid", "top"])[np.digitize(y, [-0.3, 1.5])].tolist(),
        **{"time": times.min(axis=0), "status": times.argmin(axis=0)},
        **{"site": np.arange(ROWS) // 5, "day": rng.permutation(ROWS) // 2},
        "mass": rng.gamma(2, size=ROWS),
    }


def run(case, **more):
    spec = {"target": "y", "learner": "linear", "folds": 3, "interval": {"subsamples": 4}}
    spec |= CASES[case] | more
    roles = [spec.get(role) for role in ("target", "event", "cluster", "time_order", "weight")]
    used = spec.pop("columns", COLUMNS) + roles
    result = lossgap.importance({name: v for name, v in table().items() if name in used}, **spec)
    return result.model_dump(mode="json", exclude={"provenance"}, exclude_none=True)


if __name__ == "__main__":
    lines = [f"{json.dumps(case)}: {json.dumps(run(case))}" for case in CASES]
    SAVED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
