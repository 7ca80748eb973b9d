"""XGBoost's files from version to version, and fields of either library that we do not know."""

import json
import os
import pickle
import subprocess
import sys

import lightgbm as lgb
import pytest
from pytest import approx
from scipy.special import expit

from lossgap import InputError
from lossgap.models.fitted.files import read_model
from tests import xgboost_recipes
from tests.helpers import ROOT
from tests.models import our_predictions, shops

NEWEST = ROOT / ".venv" / "newest-xgboost"


def check(files, x, y, expected, name=""):
    table = x.assign(y=y).to_csv(index=False).encode()
    for file in files:
        assert our_predictions(table, file)[0] == approx(expected, rel=2e-5, abs=2e-5), name


def edited(recipe, edit):
    """The recipe's model, after `edit` has changed the learner in its JSON."""
    (file,), *rest = xgboost_recipes.make(recipe, ["json"])
    document = json.loads(file)
    edit(document["learner"])
    return [json.dumps(document).encode()], *rest


@pytest.mark.parametrize("name", xgboost_recipes.RECIPES)
def test_the_pinned_xgboost(name):
    check(*xgboost_recipes.make(name))


@pytest.mark.slow
def test_the_newest_xgboost(tmp_path):
    command = [sys.executable, "-m", "tests.xgboost_recipes", tmp_path / "made"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(NEWEST)}, check=True)
    version, made = pickle.loads((tmp_path / "made").read_bytes())
    assert version >= (3, 4)
    for name, each in made.items():
        check(*each, name)


def test_the_weights_of_dart_within_the_model():
    def as_in_version_3_4(learner):
        dart = learner["gradient_booster"]
        learner["gradient_booster"] = dart["gbtree"]
        dart["gbtree"]["model"]["weight_drop"] = dart["weight_drop"]

    check(*edited("dart", as_in_version_3_4))


def test_a_forest_whose_file_does_not_give_its_trees_per_round():
    def as_in_version_1_5(learner):
        model = learner["gradient_booster"]["model"]
        del model["iteration_indptr"], model["gbtree_model_param"]["num_parallel_tree"]
        learner["attributes"]["best_ntree_limit"] = "9"

    check(*edited("forest of classes stopped early", as_in_version_1_5))


def test_the_base_score_of_raw_log_odds_was_once_a_probability():
    (file,), *rest = xgboost_recipes.make("given base of raw log odds", ["json"])
    document = json.loads(file) | {"version": [1, 2, 1]}
    document["learner"]["learner_model_param"]["base_score"] = str(expit(0.3))
    check([json.dumps(document).encode()], *rest)


def refusal_of(file):
    with pytest.raises(InputError, match="which we do not know") as refusal:
        read_model(file)
    assert refusal.value.code == "unreadable_model"
    return str(refusal.value)


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        ("calibration", {}, "'learner.calibration'"),
        ("learner_model_param scale", "2", "learner_model_param.scale"),
        ("objective reg_loss_param link", "log", "reg_loss_param.link"),
        ("gradient_booster name", "gbnet", "name=gbnet"),
        ("gradient_booster model tree_weights", [], "model.tree_weights"),
        ("gradient_booster model trees 3 leaf_scale", [], "trees.leaf_scale"),
        ("gradient_booster model trees 0 split_type 0", 2, "split_type=2"),
        ("gradient_booster model cats enc 3 type", 7, "enc.type=7"),
    ],
)
def test_an_unknown_field_of_xgboost_is_refused(path, value, named):
    def add(part):
        *steps, last = (int(step) if step.isdigit() else step for step in path.split())
        for step in steps:
            part = part[step]
        part[last] = value

    assert named in refusal_of(edited("reg:squarederror", add)[0][0])


def test_a_users_own_attributes_are_no_unknown_fields():
    check(*edited("forest", lambda learner: learner["attributes"].update(model="mine", by="me")))


@pytest.mark.parametrize("objective", ["quantile", "expectile"])
def test_several_quantiles_are_refused(objective):
    def widen(learner):
        learner["objective"]["name"] = f"reg:{objective}error"
        learner["learner_model_param"]["num_target"] = "5"

    with pytest.raises(InputError, match="neither one number"):
        read_model(edited("quantile", widen)[0][0])


@pytest.fixture(scope="module")
def lightgbm_model():
    return lgb.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1).fit(*shops())


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("version=v4", "version=v5", "version=v5"),
        ("\nlabel_index", "\nbase_score=2\nlabel_index", "base_score"),
        ("\nlabel_index", "\nclip_output\nlabel_index", "clip_output"),
        ("objective=regression", "objective=regression log1p", "objective.log1p"),
        ("\nshrinkage", "\nleaf_scale=2\nshrinkage", "leaf_scale"),
        ("decision_type=", "decision_type=16", "decision_type=16"),
        ("\npandas_categorical", "\nparser:\n{}\nend of parser\npandas_categorical", "parser"),
        ("\npandas_categorical", "\narrow_categorical", "arrow_categorical"),
    ],
)
def test_an_unknown_field_of_lightgbm_is_refused(lightgbm_model, old, new, named):
    text = lightgbm_model.booster_.model_to_string()
    assert named in refusal_of(text.replace(old, new, 1).encode())


def test_lightgbm_without_the_sizes_of_its_trees_and_with_a_new_training_parameter(lightgbm_model):
    lines = lightgbm_model.booster_.model_to_string().split("\n")
    text = "\n".join(line for line in lines if not line.startswith("tree_sizes"))
    text = text.replace("\nparameters:\n", "\nparameters:\n[novelty: 1]\n")
    x, y = shops(seed=1)
    check([text.encode()], x, y, lgb.Booster(model_str=text).predict(x)[:, None])
