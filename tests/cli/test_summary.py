"""Intervals, contrasts, prior sensitivity and the record of a fit."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, fit, refusal, run, saved
from scipy.special import expit

from logis import BayesianLogisticRegression, __version__


def summary(model, *flags):
    return json.loads(run("summary", model, "--json", *flags).stdout)


def draws_of(model):
    draws, weights = BayesianLogisticRegression.load(model).posterior_draws()
    return dict(zip([c["name"] for c in summary(model)["coefficients"]], draws.T, strict=True)), weights


def assert_describes(found, values, weights):
    ends = np.quantile(values, [0.025, 0.975], weights=weights, method="inverted_cdf")
    assert_close([found["lower"], found["upper"]], ends, rtol=1e-9)
    assert_close([found["mean"], found["p_positive"]], [weights @ values, weights @ (values > 0)], rtol=1e-9)


def test_another_interval_is_the_same_from_fit_and_summary(model):
    draws, weights = draws_of(model)
    found = summary(model, "--interval", 0.95)
    for c in found["coefficients"]:
        assert_describes(c, draws[c["name"]], weights)
    assert fit("clean.csv", "--target", "bought", "--interval", 0.95)["coefficients"] == found["coefficients"]
    assert "2.5%" in run("summary", model, "--interval", 0.95).stdout
    exact = fit("clean.csv", "--target", "bought", "--method", "laplace", "--interval", 0.95)["coefficients"][1]
    assert_close(exact["upper"], exact["mean"] + 1.959963985 * exact["sd"], rtol=1e-8)


def test_a_contrast_is_arithmetic_on_the_draws(model):
    draws, weights = draws_of(model)
    oslo, big = "city[Oslo, NO]", 'city[the "big" one]'
    expected = {
        f"{oslo} - {big}": draws[oslo] - draws[big],
        f"city[Genève]-`{oslo}`": -draws[oslo],
        "exp(1e1 * age) - 1": np.exp(10 * draws["age"]) - 1,
        "-(Intercept) / (age + 1)": -draws["(Intercept)"] / (draws["age"] + 1),
    }
    found = summary(model, "--interval", 0.95, *(f"--contrast={text}" for text in expected))["contrasts"]
    assert [each["name"] for each in found] == list(expected)
    for each in found:
        assert_describes(each, expected[each["name"]], weights)
    for text, cause in {
        "ages": "did you mean 'age'",
        "city[Rome] - age": "'city[Rome]'",
        "age +": "arithmetic",
        "log(income)": "finite",
    }.items():
        assert cause in refusal("summary", model, "--contrast", text)


@pytest.fixture
def one_rare_flag():
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"x": rng.normal(size=500), "rare": np.arange(500) < 3})
    table["y"] = (rng.random(500) < expit(table.x)) | table.rare
    return saved(table, "rare.csv")


def test_the_summary_names_what_the_prior_decides(one_rare_flag):
    assert fit(one_rare_flag, "--target", "y", "-o", "m.logis")["prior_decides"] == ["rare"]
    assert "prior decides 'rare'" in run("summary", "m.logis").stdout
    assert fit(one_rare_flag, "--formula", "y ~ x")["prior_decides"] == []


def cumulative_distance(values, weights, others):
    order = np.argsort(values)
    p, q, widths = np.cumsum(weights[order])[:-1], np.cumsum(others[order])[:-1], np.diff(values[order])
    return np.sqrt(widths @ (p * np.log2(2 * p / (p + q)) + q * np.log2(2 * q / (p + q))) / (widths @ (p + q)))


def test_sensitivity_matches_its_definition_and_a_refit(one_rare_flag):
    run("fit", one_rare_flag, "--target", "y", "-o", "m.logis", "--ess", 20_000)
    found = pd.read_csv(io.StringIO(run("summary", "m.logis", "--sensitivity").stdout), index_col="name").loc["rare"]
    draws, weights = draws_of("m.logis")
    rare = draws["rare"]
    scaled = [weights * np.exp((1 - power) * rare**2 / 12.5) for power in (0.99, 1.01)]
    rare = rare.clip(
        *np.quantile(rare, [1 / 4000, 1 - 1 / 4000], weights=weights, method="inverted_cdf")
    )  # as 4,000 equal draws
    distances = [max(cumulative_distance(sign * rare, weights, w / w.sum()) for sign in (1, -1)) for w in scaled]
    assert_close(found.sensitivity, np.mean(distances) / np.log2(1.01), rtol=0.05)
    for power, column in ((0.8, "mean_if_weaker"), (1.25, "mean_if_stronger")):
        refit = fit(one_rare_flag, "--target", "y", "--ess", 20_000, "--prior-scale", 2.5 / power**0.5)
        assert_close(found[column], refit["coefficients"][2]["mean"], atol=0.06)


def test_the_record_is_enough_to_state_the_model(frame):
    formula = "bought ~ ns(age, 2) + income + relevel(city, ref = 'Oslo, NO') + (1 | member)"
    flags = ["--coefficient-prior", "income=0.001,0.002", "--seed", 7, "--group-scale", 0.5]
    fit(saved(frame, "t.csv"), "--formula", formula, "-o", "m.logis", *flags)
    found, used = summary("m.logis"), frame.dropna(subset="income")
    assert (found["formula"], found["seed"], found["rows_dropped"], found["version"]) == (formula, 7, 2, __version__)
    assert found["knots"] == {"ns(age, 2)": used.age.quantile([0, 0.5, 1]).tolist()}
    assert found["reference_levels"] == {"city": "Oslo, NO"}
    income = found["prior"]["coefficients"][3]
    assert_close([income["location"], income["scale"], income["centre"]], [0.001, 0.002, used.income.mean()])
    assert found["prior"]["hyperparameters"] == [
        {"name": "sd((Intercept) | member)", "distribution": "exponential(mean 0.5)"}
    ]
    assert "income ~ normal(0.001, 0.002)" in run("summary", "m.logis", "--methods").stdout

    plain = fit("t.csv", "--target", "bought", "--features", "age,member")
    assert plain["formula"] == "bought ~ age + member"
    assert_close([each["scale"] for each in plain["prior"]["coefficients"]], [2.5, 2.5 / frame.age.std(), 2.5])


def test_survey_weights_count_as_their_effective_size_and_frequencies_say_their_sum(frame):
    w = np.random.default_rng(0).integers(1000, 9000, len(frame))
    kish = w.sum() ** 2 / (w**2).sum()
    path = saved(frame.assign(w=w, scaled=w * kish / w.sum()), "t.csv")
    survey = fit(path, "--formula", "bought ~ age + member", "--survey-weights", "w")
    scaled = fit(path, "--formula", "bought ~ age + member", "--weights", "scaled")
    assert_close([survey["observations"], survey["log_evidence"]], [kish, scaled["log_evidence"]], rtol=1e-6)
    assert (survey["survey_weights"], survey["notices"]) == ("w", [])
    assert f"{w.sum()} observations" in run("fit", path, "--formula", "bought ~ age", "--weights", "w").stdout
    assert "--survey-weights" in refusal("fit", path, "--target", "bought", "--weights", "w", "--survey-weights", "w")
