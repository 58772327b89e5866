"""What is computed from a row's two moments, or from a thinned remainder, against `precision="double"`."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, fit, saved
from scipy.special import expit

from logis import BayesianLogisticRegression


def table(rows, intercept=-0.5, rare_rows=0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 5))
    x[:, 3] = np.exp(0.7 * x[:, 3])
    x[:, 4] = np.arange(rows) < rare_rows if rare_rows else x[:, 4] > 1
    y = rng.random(rows) < expit(intercept + x @ [1, -0.5, 0.2, -0.3, 0.5])
    return x, y | (np.arange(rows) < rare_rows)


def with_rare_reference(x, y):
    levels = np.where(np.arange(len(y)) < 9, 0, 1 + np.arange(len(y)) % 6)
    return np.hstack([x, np.eye(7)[levels, 1:]]), y | (np.arange(len(y)) < 8)


def with_wild_cell(x, y):
    """It cuts off half of a coefficient's posterior."""
    noise = np.random.default_rng(5).normal(size=(len(y), 1))
    noise[0] = 5000
    return np.hstack([x, noise]), y


CASES = {
    "usual": (table(20_000), {}),
    "few rows": (table(600), {}),
    "rare outcome": (table(100_000, intercept=-7), {}),
    "separating flag": (table(20_000, rare_rows=6), {}),
    "heavy tails": (table(20_000, rare_rows=6), {"prior": "cauchy", "ess": 1000}),
    "rare reference level": (with_rare_reference(*table(20_000)), {}),
    "wild cell": (with_wild_cell(*table(20_000)), {}),
    "no mirror images": (table(5_000), {"method": "smc"}),
    "few draws": (table(20_000), {"draws": 120}),
}


@pytest.mark.filterwarnings("ignore::logis.DataNotice")
@pytest.mark.parametrize("case", CASES)
def test_every_score_is_close_to_that_of_the_draws(case):
    (x, y), options = CASES[case]
    model = BayesianLogisticRegression(**options).fit(x, y)
    rows = np.vstack([x[:3000] * reach for reach in (1, 3, 10)])
    found = model.predict_posterior(rows)
    assert_close(model.predict_posterior(rows, interval=0.9)["p"], found["p"], rtol=0)
    assert_close(model.predict_posterior(rows[7::1000])["sd"], found["sd"][7::1000], rtol=0)
    exact = model.set_params(precision="double").predict_posterior(rows)
    assert (np.abs(found["p"] - exact["p"]) <= 0.01 * exact["sd"] + 1e-15).all()
    assert_close(found["sd"], exact["sd"], rtol=0.02)


def test_rows_whose_logits_vary_by_hundreds_keep_their_accuracy():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 40))
    model = BayesianLogisticRegression().fit(x, rng.random(200) < expit(x[:, 0]))
    found, exact = (model.set_params(precision=each).predict_posterior(300 * x) for each in ("auto", "double"))
    kept = exact["sd"] > np.maximum(1e-12 * exact["p"], 1e-30)
    assert_close(found["sd"][kept], exact["sd"][kept], rtol=0.005)


def test_a_tiny_probability_keeps_its_relative_accuracy():
    x, y = table(20_000)
    model = BayesianLogisticRegression().fit(x, y, offset=np.zeros(len(y)))
    offset = np.array([-20.0, -100, -600])
    found = model.predict_posterior(x[:3], offset=offset)
    draws, weights = model.posterior_draws()
    assert_close(found["p"], np.exp(offset[:, None] + draws[:, 0] + x[:3] @ draws[:, 1:].T) @ weights, rtol=1e-4)


def assert_as_in_double(model, ask):
    model.set_params(precision="auto")
    found = ask()
    model.set_params(precision="double")
    exact = ask()
    for name, room in {"mean": 0.01, "sd": 0.02, "lower": 0.05, "upper": 0.05}.items():
        assert_close((found[name] - exact[name]) / exact.sd, 0, atol=room)


@pytest.mark.parametrize("interval", [0.9, 0.999])
@pytest.mark.parametrize("groups", [2, 1500])
def test_totals_of_large_and_small_groups_are_close_to_those_of_the_draws(groups, interval):
    x, y = table(4000)
    rows = pd.DataFrame(x).add_prefix("x")
    model = BayesianLogisticRegression().fit(rows, y)
    rows = rows.assign(g=np.arange(len(y)) % groups, amount=np.exp(x[:, 0]), x1=rows.x1 * (1 + 9 * (x[:, 2] > 2)))
    assert_as_in_double(
        model, lambda: model.totals(rows, "g", exposure="amount", interval=interval, expected_only=True)
    )


@pytest.mark.filterwarnings("ignore::logis.DataNotice")
def test_near_certain_rows_and_tiny_steps_keep_their_uncertainty():
    x, y = table(4000)
    rows = pd.DataFrame(x).add_prefix("x")
    model = BayesianLogisticRegression().fit(rows, y)
    certain = rows[:3].assign(x0=20.0, g=[0, 1, 2])
    assert_as_in_double(model, lambda: model.totals(certain, "g", expected_only=True))
    assert_as_in_double(model, lambda: model.effects(certain, ["x1", "x4"]))
    assert_as_in_double(model, lambda: model.effects(certain, "x4", scale="odds-ratio"))
    assert_as_in_double(model, lambda: model.effects(rows[:3], between={"x0": [3, 3.00001, 4]}))


def test_loo_of_rows_with_trials_and_weights_is_that_of_the_draws():
    x, y = table(20_000)
    trials, weights = 1 + 40 * (np.arange(len(y)) % 50 == 0), np.array([0.3, 1, 2, 1] * 5000)
    successes = np.random.default_rng(1).binomial(trials, expit(x[:, 0]))
    found, exact = (
        BayesianLogisticRegression(precision=precision).fit(x, successes, weights, trials=trials).loo()
        for precision in ("auto", "double")
    )
    assert_close(found.pointwise, exact.pointwise, atol=2e-4)
    assert_close([found.elpd, found.p_loo], [exact.elpd, exact.p_loo], atol=0.02)
    assert found.high_k_rows == exact.high_k_rows == []


@pytest.mark.filterwarnings("ignore::logis.DataNotice")
@pytest.mark.filterwarnings("ignore::logis.UnreliableFitWarning")
@pytest.mark.parametrize("options", [{}, {"intercept": -6}, {"rare_rows": 6}])
def test_thinned_log_weights_are_close_to_those_of_all_the_rows(options):
    x, y = table(150_000, **options)
    x[77, 0] = 300
    found, exact = (
        BayesianLogisticRegression(method="is", draws=1024, precision=precision).fit(x, y)
        for precision in ("auto", "double")
    )
    weights, exact_weights = found.posterior_draws()[1], exact.posterior_draws()[1]
    kept = np.argsort(exact_weights)[100:-150]  # the largest are smoothed
    assert np.log(weights[kept] / exact_weights[kept]).std() < 0.005
    assert_close(found.log_evidence_, exact.log_evidence_, atol=0.002)


def test_the_error_bars_of_a_thinned_fit_are_true():
    x, y = table(100_000)
    fits = [BayesianLogisticRegression(random_state=seed).fit(x, y).summary() for seed in range(100)]
    pairs = [
        [(c["mean"], c["mcse"]) for c in each["coefficients"]] + [(each["log_evidence"], each["log_evidence_se"])]
        for each in fits
    ]
    values, errors = np.transpose(pairs)
    ratios = values.std(axis=1, ddof=1) / np.sqrt((errors**2).mean(axis=1))
    assert ((ratios > 0.7) & (ratios < 1.4)).all(), ratios


@pytest.mark.parametrize("prior", ["normal", "student-t"])
def test_smc_that_steers_by_a_few_rows_finds_the_same_posterior(prior):
    x, y = table(4000, intercept=-4)
    found, exact = (
        BayesianLogisticRegression(method="smc", prior=prior, precision=precision).fit(x, y).summary()
        for precision in ("auto", "double")
    )
    assert found["draws"] <= 1.5 * exact["draws"]
    assert_close(found["log_evidence"], exact["log_evidence"], atol=0.03)
    for ours, theirs in zip(found["coefficients"], exact["coefficients"], strict=True):
        assert_close([ours["mean"], ours["sd"]], [theirs["mean"], theirs["sd"]], atol=0.1 * theirs["sd"])


def test_steps_by_the_gradient_alone_reach_the_mode():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40_000, 60)) + rng.normal(size=(40_000, 1))
    y = rng.random(len(x)) < expit(x[:, :9].sum(1) / 3)
    model = BayesianLogisticRegression(method="laplace", prior_scaling="none").fit(x, y)
    mode, design = np.append(model.intercept_, model.coef_), np.column_stack([np.ones(len(x)), x])
    assert_close(design.T @ (y - expit(design @ mode)), mode / 2.5**2, atol=1e-4)


def test_a_streamed_fit_is_thinned_part_by_part():
    x, y = table(1_200_000)
    path = saved(pd.DataFrame(x).add_prefix("x").assign(y=y), "rows.parquet", row_group_size=50_000)
    streamed, whole = (fit(path, "--target", "y", *flags) for flags in (["--memory", "48MiB"], []))
    assert_close(streamed["log_evidence"], whole["log_evidence"], atol=0.002)
    for found, expected in zip(streamed["coefficients"], whole["coefficients"], strict=True):
        assert_close(found["mean"], expected["mean"], atol=0.003 * expected["sd"])
    assert streamed["seconds"]["read"] == 0
