"""Realised totals, draws and reasons from `logis predict`."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, refusal, run, saved
from scipy.special import expit

from logis import BayesianLogisticRegression


def predicted(*words):
    return pd.read_csv(io.StringIO(run("predict", "m.logis", *words).stdout))


def design_of(rows):
    return np.column_stack([np.ones(len(rows)), rows.x, rows.z, rows.g == "b", rows.g == "c"])


@pytest.fixture
def book():
    rng = np.random.default_rng(5)
    rows = 900
    made = pd.DataFrame({"x": rng.normal(3, 1, rows), "z": rng.normal(size=rows), "g": rng.choice(list("abc"), rows)})
    made["h"], made["amount"] = rng.choice(["u", "v"], rows), rng.lognormal(8, 1, rows)
    made["y"] = (rng.random(rows) < expit(made.x - 4.5 + 0.7 * (made.g == "b"))) * 1
    run("fit", saved(made, "book.csv"), "--formula", "y ~ x + z + g", "-o", "m.logis")
    return made


def assert_ends_match(line, simulated):
    """Each end is a quantile of 2,000 draws, whose level has an sd of 0.005."""
    for end, level in ((line.realised_lower, 0.05), (line.realised_upper, 0.95)):
        assert (simulated < end * (1 - 1e-8)).mean() < level + 0.02
        assert (simulated <= end * (1 + 1e-8)).mean() > level - 0.02


def probabilities(rows, count=10_000):
    draws, weights = BayesianLogisticRegression.load("m.logis").posterior_draws()
    return expit(design_of(rows) @ draws[np.random.default_rng(0).choice(len(weights), count, p=weights)].T)


@pytest.mark.parametrize("exposure", [None, "amount"])
def test_realised_totals_by_two_columns_match_a_simulation(book, exposure):
    found = predicted("book.csv", "--totals-by", "g,h", *(["--exposure", exposure] if exposure else []))
    assert list(found) == ["g", "h", "rows", "mean", "sd", "lower", "upper", "realised_lower", "realised_upper"]
    for line, (labels, rows) in zip(found.itertuples(), book.groupby(["g", "h"]), strict=True):
        assert (line.g, line.h, line.rows) == (*labels, len(rows))
        events = np.random.default_rng(1).binomial(1, probabilities(rows))
        assert_ends_match(line, (rows[exposure].values if exposure else np.ones(len(rows))) @ events)
        assert line.realised_lower < line.lower < line.upper < line.realised_upper


@pytest.mark.parametrize("trials", [3, 150, 100_000])
def test_each_trial_is_an_event_of_its_own(book, trials):
    run("fit", saved(book.assign(n=1), "book.csv"), "--formula", "y ~ x + z + g", "--trials", "n", "-o", "m.logis")
    rows = book.head(6).drop(columns="y").assign(n=trials, k=range(6), x=[0, 2, 3, 4, 6, 9])
    found = predicted(saved(rows, "cells.csv"), "--totals-by", "k")
    for line, p in zip(found.itertuples(), probabilities(rows), strict=True):
        assert_ends_match(line, np.random.default_rng(1).binomial(trials, p))


def test_a_groups_realised_total_ignores_the_other_groups_and_the_memory(book):
    book["k"] = np.arange(len(book)) % 300
    whole = predicted(saved(book, "book.csv"), "--totals-by", "k", "--exposure", "amount")
    spilled = predicted("book.csv", "--totals-by", "k", "--exposure", "amount", "--memory", "40MiB", "--threads", 1)
    assert_close(spilled, whole, rtol=1e-6)
    alone = predicted(saved(book[book.k == 7], "one.csv"), "--totals-by", "k", "--exposure", "amount")
    assert_close(alone, whole[whole.k == 7], rtol=1e-6)
    assert list(predicted("book.csv", "--totals-by", "g", "--expected-only"))[-1] == "upper"


def test_predicted_draws_are_the_saved_draws_and_all_rows_share_them(book):
    run("summary", "m.logis", "--save-draws", "draws.csv")
    book.loc[4, "x"] = np.nan
    found = predicted(saved(book, "book.csv"), "--draws", 700, "--keep", "g")
    assert list(found)[:4] == ["g", "p", "sd", "draw_1"]
    assert found.g.tolist() == book.g.tolist()
    assert found.iloc[4, 1:].isna().all()
    expected = expit(design_of(book.dropna()) @ pd.read_csv("draws.csv").values[:700].T)
    assert_close(found.dropna().iloc[:, 3:], expected, rtol=1e-6)


def test_draws_of_a_multilevel_model_follow_its_predictions(book):
    run("fit", "book.csv", "--formula", "y ~ x + (1 | g)", "-o", "m.logis")
    found = predicted(saved(book.head(4).assign(g=["a", "b", "new", "new"], x=4), "rows.csv"), "--draws", 3000)
    draws = found.iloc[:, 2:].values
    assert_close(draws.mean(1), found.p, atol=0.01)
    assert_close(draws.std(1), found.sd, rtol=0.1)
    assert_close(draws[2], draws[3], rtol=0)


@pytest.mark.parametrize("flags", [[], ["--prior-scaling", "none"]])
def test_reasons_are_each_columns_distance_from_the_average_row(book, flags):
    run("fit", "book.csv", "--formula", "y ~ x + z + g", "-o", "m.logis", *flags)
    draws, weights = BayesianLogisticRegression.load("m.logis").posterior_draws()
    parts = (design_of(book) - design_of(book).mean(0)) * (weights @ draws)
    amounts = np.column_stack([parts[:, 1], parts[:, 2], parts[:, 3:].sum(1)])
    order = np.argsort(-np.abs(amounts), axis=1)
    run("predict", "m.logis", "book.csv", "--explain", 4, "-o", "out.parquet")
    for found in (predicted("book.csv", "--explain", 4), pd.read_parquet("out.parquet")):
        assert list(found)[:6] == ["p", "sd", "reason_1", "amount_1", "reason_2", "amount_2"]
        for k in range(3):
            assert found[f"reason_{k + 1}"].tolist() == np.array(["x", "z", "g"])[order[:, k]].tolist()
            assert_close(found[f"amount_{k + 1}"], np.take_along_axis(amounts, order, 1)[:, k], atol=1e-6)
        assert found.reason_4.isna().all()


def test_reasons_do_not_depend_on_the_reference_level(book):
    found = []
    for level in "ac":
        flags = ["--reference", f"g={level}", "--prior-scale", 100, "--intercept-scale", 100, "--ess", 20_000]
        run("fit", "book.csv", "--formula", "y ~ g * x * h", "-o", "m.logis", *flags)
        reasons = predicted(saved(book.head(30), "rows.csv"), "--explain", 3)
        found.append(
            [sum((reasons[f"reason_{k}"] == name) * reasons[f"amount_{k}"] for k in (1, 2, 3)) for name in "gxh"]
        )
    assert_close(*found, atol=0.01)


def test_the_reasons_of_products_and_groupings_add_up_to_the_logit(book):
    run("fit", "book.csv", "--formula", "y ~ x * z + (1 + x | g)", "-o", "m.logis")
    found = predicted(saved(book.head(20), "rows.csv"), "--explain", 3, "--draws", 4000)
    draws = found.filter(like="draw_").values
    rest = np.log(draws / (1 - draws)).mean(1) - found.filter(like="amount_").sum(axis=1)
    assert_close(rest, rest.mean(), atol=0.03)


@pytest.mark.usefixtures("book")
@pytest.mark.parametrize(
    "flags", [["--draws", 0], ["--draws", 10**6], ["--explain", 101], ["--explain", 1, "--totals-by", "g"]]
)
def test_bad_counts_are_refused(flags):
    assert flags[0] in refusal("predict", "m.logis", "book.csv", *flags)
