"""`max_rows`: which rows of a large table are used, and the questions that take every row."""

import io
import json
import pickle

import lightgbm
import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import lossgap
from lossgap.analysis.study import make_study
from lossgap.analysis.study.sampling import VARIANCE, rows_to_settle
from lossgap.engine import pieces
from lossgap.errors import InputError
from lossgap.numerics.seeds import Seed
from lossgap.questions.contributions import stage
from lossgap.spec import Spec
from lossgap.tables.drawing import Design, draw
from lossgap.tables.io import opening, read_table
from lossgap.tables.io.continuing import continued
from lossgap.tables.io.limits import SizeLimits
from lossgap.tables.io.opening import open_table
from lossgap.tables.io.row_groups import RowGroups
from lossgap.tables.io.source import HeldTable
from tests.helpers import linear_table, quick, rows_of, warned

N = 6000


@pytest.fixture(autouse=True)
def all_parquet_is_large(monkeypatch):
    monkeypatch.setattr(opening, "MOST_CELLS_HELD", 100)
    monkeypatch.setattr(stage, "CELLS_IN_A_PIECE", 8000)


def shops(rows=N, seed=0):
    """Twelve rows of each shop, far apart. `kind` has levels that a small sample lacks."""
    rng = np.random.default_rng(seed)
    table = linear_table(rows, seed)
    kind = np.where(rng.random(rows) < 0.01, rng.integers(3, 30, rows), rng.integers(3, size=rows))
    return (
        pl.DataFrame(table)
        .with_columns(
            y=np.where(rng.random(rows) < 0.05, np.nan, table["y"] + np.minimum(kind, 9)),
            kind=pl.Series([f"kind {chr(97 + at % 26)}" for at in kind]),
            shop=pl.Series([f"s{at}" for at in rng.permutation(rows) // 12]),
            lost=pl.Series(np.where(table["a"] + rng.logistic(size=rows) > 5, "yes", "no")),
            w=rng.integers(4, size=rows),
            side=pl.Series(np.where(table["b"] + 3 * rng.normal(size=rows) > 1, "east", "west")),
        )
        .fill_nan(None)
    )


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file, row_group_size=700)
    return file.getvalue()


def study_of(data, target="y", **spec):
    return make_study(open_table(data), Spec(target=target, **spec))


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"target": "lost"},
        {"cluster": "shop", "weight": "w"},
        {"target": "lost", "cluster": "shop"},
    ],
)
def test_a_table_gives_the_same_sample_in_every_format(spec):
    frame = shops()
    assert isinstance(open_table(parquet(frame)), RowGroups)
    first, *others = (
        study_of(data, max_rows=900, **spec)
        for data in (frame, frame.write_csv().encode(), parquet(frame))
    )
    assert 850 < len(first.sample) <= 900
    for other in others:
        assert np.array_equal(other.roles.row_numbers, first.roles.row_numbers)
        assert np.array_equal(other.sample.x, first.sample.x, equal_nan=True)
        assert np.array_equal(other.sample.weight, first.sample.weight)
    another = study_of(frame, max_rows=900, seed=1, **spec)
    assert len(np.intersect1d(another.roles.row_numbers, first.roles.row_numbers)) < 600


def test_the_result_counts_the_tables_rows_and_those_that_were_used():
    frame = shops().select("a", "b", "y")
    usable = N - frame["y"].null_count()
    result = quick(parquet(frame), max_rows="500")
    assert (result.n_rows, result.rows_used) == (usable, 500)
    assert warned(result, "rows_sampled")
    assert any(it.message.startswith(f"{N - usable} rows have no") for it in result.warnings)
    for max_rows in ("auto", "all", N):
        result = quick(parquet(frame), max_rows=max_rows)
        assert (result.n_rows, result.rows_used) == (usable, usable)
        assert not warned(result, "rows_sampled")
    older = result.model_dump(mode="json", exclude={"rows_used"})
    assert lossgap.Result.model_validate_json(json.dumps(older)).rows_used == usable


@pytest.mark.parametrize("wrong", ["some", 0, 100.5, -1, True, [100]])
def test_a_wrong_max_rows_is_told_what_it_may_be(wrong):
    with pytest.raises(InputError, match="max_rows: it must be auto, all or a whole number"):
        quick(linear_table(), max_rows=wrong)


def test_auto_takes_the_rows_that_relevance_needs():
    assert rows_to_settle(0.002, 0.95, 1) == pytest.approx(VARIANCE * 3.92**2 / 0.002, rel=1e-3)
    table = read_table(linear_table(250_000))
    for relevance in (0.0005, 0.0002):
        study = make_study(table, Spec(target="y", relevance=relevance, dependence="none"))
        assert len(study.sample) == pytest.approx(rows_to_settle(relevance, 0.95, 5), abs=500)
    assert (
        len(make_study(table, Spec(target="y", relevance=0, dependence="none")).sample) == 250_000
    )


def test_clusters_are_whole_unless_too_few_would_fit():
    frame = shops().drop_nulls()
    rows = study_of(frame, cluster="shop", max_rows=900).roles.row_numbers
    assert frame["shop"].is_in(frame["shop"][rows].implode()).sum() == len(rows)
    study = study_of(
        frame.with_columns(town=pl.arange(0, len(frame)) % 12), cluster="town", max_rows=900
    )
    assert (study.sample.n_clusters, len(study.sample)) == (12, 900)


@pytest.mark.parametrize("cluster", [None, "shop"])
def test_rare_classes_are_kept_and_weights_undo_that(cluster):
    frame = shops()
    is_lost, a = (frame["lost"] == "yes").to_numpy(), frame["a"].to_numpy()
    source, means = HeldTable(read_table(frame)), []
    for seed in range(150):
        design = Design(600, 600, 20, Seed((seed,)), cluster=cluster, strata=(("lost", 0.2),))
        rows, weight, *_ = draw(source, design)
        means.append(
            [np.mean(weight * is_lost[rows]), np.mean(weight * a[rows]), is_lost[rows].sum()]
        )
    (share, mean, kept), errors = np.mean(means, axis=0), np.std(means, axis=0) / 150**0.5
    # A plain sample has 7. Their claim is 60, or with their shops half of the sample, which is 25.
    assert kept > (15 if cluster else 50)
    assert abs(share - is_lost.mean()) < 3 * errors[0] + 0.02 * is_lost.mean()  # a ratio's bias
    assert abs(mean - a.mean()) < 3 * errors[1]


def test_a_rare_class_settles_verdicts_that_a_plain_sample_would_not():
    """A plain sample would have 10 cases. Dropping `a` costs about 7% of the loss."""
    rng = np.random.default_rng(0)
    a, b, noise = *rng.standard_normal((2, 200_000)), rng.logistic(size=200_000)
    result = lossgap.importance(
        {"a": a, "b": b, "y": a + noise > 6}, "y", learner="linear", max_rows=2500, relevance=0.02
    )
    rows = rows_of(result)
    assert (rows["a"].verdict, rows["b"].verdict) == ("matters", "negligible")
    assert rows["a"].scaled.estimate == pytest.approx(0.5 / (1 - np.log(0.004)), rel=0.3)


def test_an_id_that_the_sample_shows_is_sampled_whole_and_the_echo_agrees():
    frame = shops().select("a", "b", "y", customer_id="shop").drop_nulls()
    study = study_of(parquet(frame), max_rows=900)
    assert study.spec.cluster == "customer_id"
    assert study.sample.n_clusters < 100
    again = make_study(open_table(frame), study.spec)
    assert np.array_equal(again.roles.row_numbers, study.roles.row_numbers)


def test_a_counter_is_left_out_and_errors_name_the_tables_own_row():
    frame = shops().select("a", "y").with_row_index("k")
    assert study_of(parquet(frame), max_rows=50).names == ["a"]
    row = study_of(parquet(frame), max_rows=50).roles.row_numbers[20]
    broken = frame.with_columns(a=pl.when(pl.col("k") == row).then(np.inf).otherwise("a"))
    with pytest.raises(InputError, match=f"in row {row + 1}\\."):
        study_of(parquet(broken), max_rows=50)


def test_large_parquet_keeps_to_the_limits_and_may_be_damaged():
    data, limits = parquet(shops()), SizeLimits(max_body_bytes=80_000)
    with pytest.raises(InputError, match=r"max_rows: .* at most 1000\."):
        make_study(open_table(data, limits=limits), Spec(target="y", max_rows="all"))
    assert open_table(data, limits=limits).outline()[1]["y"] == shops()["y"].null_count()
    for damaged in (data[:-50], data[:5000] + bytes(5000) + data[10_000:]):
        with pytest.raises(InputError, match="damaged"):
            study_of(damaged, max_rows=500)


@pytest.fixture(scope="module")
def booster():
    frame = shops().drop_nulls().to_pandas().astype({"kind": "category"})
    options = {"min_data_per_group": 1, "cat_smooth": 0, "min_child_samples": 1, "verbose": -1}
    rows = lightgbm.Dataset(frame[["a", "b", "kind"]], frame["y"])
    return lightgbm.train(options | {"num_leaves": 8, "max_cat_to_onehot": 40}, rows, 30)


def predictions(booster, frame):
    return booster.predict(frame.select("a", "b", "kind").to_pandas().astype({"kind": "category"}))


@pytest.mark.parametrize("form", [parquet, pl.DataFrame.clone])
def test_every_row_is_explained_with_levels_that_the_sample_lacks(booster, form, monkeypatch):
    monkeypatch.setattr(pieces, "MOST_IN_MEMORY", 100_000)
    frame = shops().with_columns(name=pl.format("n{}", pl.arange(0, N)))
    result = lossgap.importance(
        form(frame), "y", model=booster, explain={"id": "name"}, max_rows=100, interval="none"
    )
    found = pickle.loads(pickle.dumps(result)).contributions
    assert (result.rows_used, result.explanation.n_rows) == (100, N)
    assert found["id"].equals(frame["name"])
    assert np.allclose(found["prediction"], predictions(booster, frame))
    row = frame["kind"].arg_max()
    reasons = result.reasons(id=f"n{row}").reasons
    assert {it.feature: it.value for it in reasons}["kind"] == frame["kind"][row]


@pytest.mark.parametrize("kind", ["named", "estimator", "model"])
def test_learners_and_objects_explain_the_rows_that_were_not_drawn(kind):
    frame = pl.DataFrame(linear_table(N, noise=0.01))
    fitted = LinearRegression().fit(frame.drop("y"), frame["y"])
    spec = {"named": {}, "estimator": {"learner": LinearRegression()}}.get(kind)
    spec = {"learner": "auto", "model": fitted} if spec is None else spec
    result = quick(parquet(frame), explain=True, max_rows=300, **spec)
    assert result.rows_used == 300
    assert np.allclose(result.contributions["prediction"], frame["y"], atol=0.1)


def test_text_is_read_as_it_was_in_the_sample():
    lengths = [f"{at % 50 + 1} cm" for at in range(N - 1500)] + ["2 m"] * 1500
    numbers = np.array([at % 50 + 1 for at in range(N - 1500)] + [200] * 1500)
    frame = pl.DataFrame({"length": lengths, "y": numbers * 1.0 + np.arange(N) % 2 / 100})
    result = quick(parquet(frame), explain=True, max_rows=300, dependence="none")
    assert np.allclose(result.contributions["prediction"], frame["y"], atol=2)


@pytest.mark.parametrize("spec", [{}, {"cluster": "shop", "weight": "w"}, {"time_order": "c"}])
def test_gaps_between_levels_are_those_of_every_row(spec):
    frame = shops().drop("lost", *{"shop", "w"} - {*spec.values()})
    sampled, whole = (
        quick(parquet(frame), between="side", max_rows=rows, **spec).gaps[0]
        for rows in (600, "all")
    )
    assert (sampled.of, sampled.estimate) == ("outcome", pytest.approx(whole.estimate))
    assert sampled.upper - sampled.lower == pytest.approx(whole.upper - whole.lower, rel=0.3)
    assert sampled.parts[0].feature == "b"
    assert sampled.parts[0].estimate == pytest.approx(whole.parts[0].estimate, abs=0.05)


@pytest.mark.parametrize("rows", [300, N])
def test_a_models_gaps_from_a_baseline_are_those_of_every_row(booster, rows):
    frame, baseline = shops(rows, seed=1).with_columns(pl.col("a") + 1), shops()
    result = lossgap.importance(
        parquet(frame),
        "y",
        model=booster,
        baseline=parquet(baseline),
        max_rows=400,
        interval="none",
    )
    gaps = {gap.of: gap for gap in result.gaps}
    assert gaps["outcome"].estimate == pytest.approx(frame["y"].mean() - baseline["y"].mean())
    means = [predictions(booster, each).mean() for each in (frame, baseline)]
    assert gaps["prediction"].estimate == pytest.approx(means[0] - means[1])
    assert gaps["prediction"].parts[0].feature == "a"


def test_gaps_of_classes_and_of_an_object_count_every_row():
    frame = shops().select("a", "b", "lost", "side")
    east, west = (frame.filter(side=it) for it in ("east", "west"))
    result = quick(parquet(frame), "lost", between="side", max_rows=500)
    expected = (east["lost"] == "yes").mean() - (west["lost"] == "yes").mean()
    assert result.gaps[0].estimate == pytest.approx(expected)
    spec = {"model": lambda rows: 2 * rows["b"], "max_rows": 500}
    for result in (
        lossgap.importance(frame.drop("lost"), between="side", **spec),
        lossgap.importance(east.select("a", "b"), baseline=west.select("a", "b"), **spec),
    ):
        assert result.rows_used == 500
        assert result.gaps[0].estimate == pytest.approx(2 * (east["b"].mean() - west["b"].mean()))


@pytest.mark.parametrize(
    ("usual", "last"),
    [(None, "late"), (None, "2020-01-01"), (None, True), (False, True), ("7", "007")],
)
def test_a_word_outside_the_sample_counts_for_its_columns_type(usual, last):
    frame = pl.DataFrame(linear_table(N)).with_columns(note=pl.Series([usual] * (N - 1) + [last]))
    found, whole = (
        open_table(data).take(np.arange(300, 600)).columns[-1] for data in (parquet(frame), frame)
    )
    assert (found.type, found.levels, found.is_flag) == (whole.type, whole.levels, whole.is_flag)
    assert np.array_equal(found.values, whole.values, equal_nan=True)
    assert quick(parquet(frame), explain=True, max_rows=300).explanation.n_rows == N


@pytest.mark.parametrize("words", [(True, False), ("yes", "no")])
def test_a_model_is_scored_on_a_sample_of_the_held_out_rows(booster, words):
    frame = shops().drop_nulls().head(3000).with_columns(test=np.resize(words, 3000))
    result = lossgap.importance(
        parquet(frame), "y", model=booster, holdout="test", max_rows=300, interval="none"
    )
    assert (result.n_rows, result.rows_used) == (1500, 300)


def test_an_index_that_pandas_did_not_write_out_names_the_rows():
    frame, ids = pl.DataFrame(linear_table(N)).to_pandas(), range(10, 10 + 2 * N, 2)
    data = frame.set_axis(ids).rename_axis("order").to_parquet(row_group_size=700)
    result = quick(data, explain={"id": "order"}, max_rows=300)
    assert result.contributions["id"].to_list() == list(map(str, ids))
    assert "order" not in rows_of(quick(data, max_rows=300))


@pytest.mark.parametrize("form", [parquet, pl.DataFrame.clone])
def test_a_spelling_outside_the_sample_is_the_level_that_it_spells(form, booster):
    frame = shops().drop_nulls().select("a", "b", "kind", "y", "side")
    frame = frame.with_columns(y=pl.col("a") + 10 * (pl.col("kind") == "kind b"))
    row = frame["kind"].eq("kind b").arg_true()[-1]
    frame[row, "kind"] = "Kind B"
    spec = {"explain": True, "max_rows": 300}
    found = quick(form(frame), **spec).contributions["prediction"]
    assert found[row] == pytest.approx(frame["y"][row], abs=0.5)
    # A fitted model gets each cell as it was written.
    found = lossgap.importance(form(frame), "y", model=booster, interval="none", **spec)
    assert np.allclose(found.contributions["prediction"], predictions(booster, frame))


def test_the_few_rows_with_an_outcome_are_kept_beside_a_baseline(booster):
    frame = shops().with_columns(y=pl.when(pl.arange(0, N) % 50 == 0).then("a"))
    result = lossgap.importance(
        parquet(frame), "y", model=booster, baseline=shops(), max_rows=400, interval="none"
    )
    assert (result.n_rows, result.rows_used) == (120, 120)  # a plain sample has 8
    (note,) = (it.message for it in result.warnings if it.code == "rows_dropped")
    assert int(note.split()[0]) + result.n_rows == N


def test_amounts_that_are_mostly_zero_are_kept_and_weights_undo_that():
    at = np.arange(N)
    claims = np.where(at % 150 == 0, 1 + at % 7, 0)
    study = study_of(parquet(shops().select("a", y=claims)), max_rows=300)
    drawn = claims[study.roles.row_numbers]
    assert study.spec.task == "regression"
    assert np.count_nonzero(drawn) > 20  # a plain sample has 2
    mean = np.average(drawn, weights=study.sample.weight)
    assert mean == pytest.approx(claims.mean(), rel=0.3)


def test_an_id_whose_rows_seldom_meet_in_a_sample_is_found():
    """Gaps take every row, and would count each customer twice."""
    table = linear_table(60_000) | {"customer_id": np.arange(60_000) // 2}
    assert study_of(table, max_rows=1000).spec.cluster == "customer_id"
    assert study_of(table | {"customer_id": np.arange(60_000)}, max_rows=1000).spec.cluster is None


def test_long_ids_keep_every_digit_or_are_refused():
    frame = pl.DataFrame(linear_table(N)).with_columns(key=2**60 + 100_003 * np.arange(N))
    spec = {"explain": {"id": "key"}, "max_rows": 300}
    with pytest.raises(InputError, match="would lose their last digits"):
        quick(parquet(frame), **spec)
    result = quick(parquet(frame), read={"types": {"key": "categorical"}}, **spec)
    assert result.contributions["id"].equals(frame["key"].cast(pl.String))


def test_a_column_that_is_held_as_written_continues_so():
    source = HeldTable(read_table({"side": ["east"] * 20 + ["East", "west", "EAST"]}))
    (column,) = source.table.columns
    (sample,) = source.take(np.arange(22)).columns
    for like, labels in ((sample, ["east", "west"]), (sample.as_text, ["East", "west"])):
        found = continued(like, column.take(slice(20, None)))
        assert list(map(found.label, found.values[22:])) == [*labels, "east"]


@pytest.mark.parametrize("cluster", [None, "pair"])
def test_the_rarest_classes_keep_every_row(cluster):
    at = np.arange(N)
    table = {"y": np.where(at < 3, 2, at < 100).astype(int), "pair": at % (N // 2)}
    source = HeldTable(read_table(table))
    for seed in range(20):
        design = Design(300, 1200, 20, Seed((seed,)), cluster=cluster, strata=(("y", 0.2),))
        assert draw(source, design).rows[:3].tolist() == [0, 1, 2]
