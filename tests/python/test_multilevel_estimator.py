import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_close, fit, saved, scores

import logis

FORMULA = "y ~ x + (x | clinic)"


@pytest.fixture
def visits():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=300), "clinic": random.integers(0, 6, 300)})
    return table.assign(y=(random.logistic(size=300) < table.x + table.clinic - 3).astype(int))


def test_it_gives_what_the_command_does_and_survives_a_pickle(visits):
    model = logis.BayesianLogisticRegression(formula=FORMULA).fit(visits)
    summary = fit(saved(visits, "data.parquet"), "--formula", FORMULA, "-o", "model")
    assert model.hyperparameters_ == {each["name"]: each["mean"] for each in summary["hyperparameters"]}
    restored = pickle.loads(pickle.dumps(model))
    assert_close(restored.predict_proba(pl.from_pandas(visits))[:, 1], scores("model", "data.parquet"), rtol=1e-6)
    as_new = model.predict_posterior(visits, new_levels="clinic")["p"]
    assert_close(as_new, scores("model", "data.parquet", "--new-levels", "clinic"), rtol=1e-6)
    assert model.loo().elpd > 300 * np.log(0.5)


def test_effects_and_their_draws_agree_and_reach_arviz(visits):
    model = logis.BayesianLogisticRegression(formula=FORMULA).fit(visits)
    effects, draws = pd.DataFrame(model.group_effects()), model.multilevel_draws()
    assert_close(effects[effects.effect == "x"]["mean"], draws["x | clinic"].mean(0), atol=1e-9)
    posterior = model.to_arviz(500).posterior
    assert posterior["x | clinic"].shape == (1, 500, 6)
    assert list(posterior["x | clinic level"].values) == list("012345")
    assert_close(posterior["sd(x | clinic)"].mean(), draws["sd(x | clinic)"].mean(), rtol=0.15)


def test_arrays_can_learn_their_scale_and_have_no_levels(visits):
    x, y = visits[["x", "clinic"]].to_numpy(), visits.y.to_numpy()
    model = logis.BayesianLogisticRegression(prior_scale="learn").fit(x, y)
    assert list(model.hyperparameters_) == list(model.multilevel_draws()) == ["prior scale"]
    assert model.score(x, y) > 0.75
    with pytest.raises(ValueError, match="new_levels needs"):
        model.predict_posterior(x, new_levels="clinic")
