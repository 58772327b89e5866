"""Multilevel fits against direct calculations that share nothing with the library."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, columns, fit, run, saved, scores
from scipy.special import expit, log_expit, logsumexp

NODES, NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(61)
NODE_WEIGHTS = NODE_WEIGHTS / NODE_WEIGHTS.sum()


def small_table():
    random = np.random.default_rng(4)
    rows = np.arange(16)
    return pd.DataFrame(
        {
            "x": random.normal(5, 3, 16).round(2),
            "z": random.integers(0, 2, 16) * 4.0,
            "a": np.array(["p", "q"])[rows % 2],
            "b": rows // 2 % 2,
            "w": 1 + (rows % 5 == 0),
            "shift": random.normal(0, 0.5, 16).round(2),
            "y": random.integers(0, 2, 16),
        }
    )


def standardised(table, name, centred):
    """Return the column, its centre and its scale, by the documented rule."""
    repeated = table[name].repeat(table.w)
    centre = repeated.mean() * centred
    scale = np.ptp(repeated) if repeated.nunique() == 2 else repeated.std()
    return ((table[name] - centre) / scale).to_numpy(), centre, scale


def uniform_correlations(random, count, size):
    """LKJ(1), as a Wishart matrix with one more degree of freedom than rows has it. Returns square roots."""
    roots = random.standard_normal((count, size, size + 1))
    return roots / np.linalg.norm(roots, axis=2, keepdims=True)


def from_the_prior(table, terms, count=400_000):
    """Return log weights, each row's logits and the hyperparameters, for `y ~ x` and these varying terms."""
    random = np.random.default_rng(0)
    x = np.column_stack([np.ones(len(table)), standardised(table, "x", True)[0]])
    logits = 2.5 * random.standard_normal((count, 2)) @ x.T + table["shift"].to_numpy()
    found = {}
    for grouping, effects in terms:
        levels = table.groupby(grouping.split(":")).ngroup().to_numpy()
        has_intercept = effects[0] == "(Intercept)"
        parts = [
            (np.ones(len(table)), 0, 1) if name == "(Intercept)" else standardised(table, name, has_intercept)
            for name in effects
        ]
        z, centres, scales = map(np.array, zip(*parts, strict=True))
        root = random.exponential(1, (count, len(effects), 1)) * uniform_correlations(random, count, len(effects))
        drawn = root @ random.standard_normal((count, len(effects) + 1, levels.max() + 1))
        logits += (drawn[:, :, levels] * z).sum(1)
        to_units = np.diag(1 / scales) - np.outer(np.eye(len(effects))[0], centres / scales)
        root = to_units @ root
        sds = np.linalg.norm(root, axis=2)
        for k, name in enumerate(effects):
            found[f"sd({name} | {grouping})"] = sds[:, k]
            for m in range(k):
                covariance = (root[:, k] * root[:, m]).sum(1)
                found[f"cor({effects[m]}, {name} | {grouping})"] = covariance / sds[:, k] / sds[:, m]
    return log_expit(logits * (2 * table.y.to_numpy() - 1)) @ table.w.to_numpy(), logits, found


@pytest.mark.parametrize(
    ("written", "terms", "method"),
    [
        ("(1 | a/b)", [("a", ["(Intercept)"]), ("a:b", ["(Intercept)"])], "auto"),
        ("(x || a)", [("a", ["(Intercept)"]), ("a", ["x"])], "auto"),
        ("(0 + x | a) + (1 | b)", [("a", ["x"]), ("b", ["(Intercept)"])], "smc"),
        ("(x + z | a)", [("a", ["(Intercept)", "x", "z"])], "auto"),
    ],
)
def test_a_small_table_agrees_with_sampling_from_the_prior(written, terms, method):
    table = small_table()
    flags = "--weights", "w", "--offset", "shift", "--method", method, "-o", "model"
    summary = fit(saved(table, "data.csv"), "--formula", f"y ~ x + {written}", *flags)
    log_weights, logits, expected = from_the_prior(table, terms)
    weights = np.exp(log_weights - logsumexp(log_weights))
    assert 1 / (weights @ weights) > 2000
    assert_close(summary["log_evidence"], logsumexp(log_weights) - np.log(len(weights)), atol=0.1)
    assert {each["name"] for each in summary["hyperparameters"]} == set(expected)
    for each in summary["hyperparameters"]:
        assert_close(each["mean"], weights @ expected[each["name"]], atol=0.12 * each["sd"])
    errors = (scores("model", "data.csv") - weights @ expit(logits)) / scores("model", "data.csv", column="sd")
    assert_close(errors, 0, atol=0.12)


def many_levels(levels=150, rows=3, sd=3.0):
    random = np.random.default_rng(1)
    level = np.repeat(np.arange(levels), rows)
    logits = random.normal(0.5, sd, levels)[level]
    return pd.DataFrame({"g": level, "y": (random.logistic(size=len(level)) < logits).astype(int)})


def on_a_grid(successes, trials):
    """Return the log evidence of `y ~ (1 | g)`, the grid's sds and weights, and its logits and weights by node."""
    intercepts, sds = np.linspace(-2, 3, 51), np.linspace(0.05, 8, 80)
    logits = intercepts[:, None, None] + sds[:, None] * NODES
    counts = np.arange(trials + 1)[:, None, None, None]
    by_node = np.exp(counts * log_expit(logits) + (trials - counts) * log_expit(-logits)) * NODE_WEIGHTS
    log_mass = np.tensordot(np.bincount(successes, minlength=trials + 1), np.log(by_node.sum(-1)), 1)
    log_mass += -sds - intercepts[:, None] ** 2 / 12.5 - np.log(2.5 * np.sqrt(2 * np.pi))
    total = logsumexp(log_mass)
    cell = np.diff(intercepts)[0] * np.diff(sds)[0]
    return total + np.log(cell), sds, np.exp(log_mass - total), logits, by_node / by_node.sum(-1, keepdims=True)


@pytest.mark.parametrize("flags", [[], ["--method", "smc"], ["--precision", "double"]])
def test_few_rows_a_level_and_a_large_sd_agree_with_a_grid(flags):
    table = many_levels()
    successes = table.groupby("g").y.sum().to_numpy()
    evidence, sds, mass, logits, by_node = on_a_grid(successes, 3)
    summary = fit(saved(table, "data.csv"), "--formula", "y ~ (1 | g)", "-o", "model", *flags)
    (found,) = summary["hyperparameters"]
    mean = mass.sum(0) @ sds
    assert_close(summary["log_evidence"], evidence, atol=0.06)
    assert_close(
        [found["mean"], found["sd"]], [mean, np.sqrt(mass.sum(0) @ (sds - mean) ** 2)], atol=0.07 * found["sd"]
    )

    seen = (mass[..., None] * by_node * expit(logits)).sum((1, 2, 3))
    assert_close(scores("model", "data.csv")[::3], seen[successes], atol=0.015)
    effects = (mass[..., None] * by_node * sds[:, None] * NODES).sum((1, 2, 3))
    assert_close(columns(run("summary", "model", "--groups").stdout)["mean"], effects[successes], atol=0.18)

    new = scores("model", saved(pd.DataFrame({"g": [f"new {k}" for k in range(100)]}), "new.csv"))
    assert_close(new, (mass[..., None] * NODE_WEIGHTS * expit(logits)).sum(), atol=0.006)
    assert len(set(new)) == 100


def test_counts_of_trials_give_what_their_rows_would():
    table = many_levels()
    counts = table.groupby("g").y.agg(["sum", "size"]).reset_index()
    (by_row,) = fit(saved(table, "rows.csv"), "--formula", "y ~ (1 | g)")["hyperparameters"]
    (by_count,) = fit(saved(counts, "counts.csv"), "--formula", "sum ~ (1 | g)", "--trials", "size")["hyperparameters"]
    assert_close(by_count["mean"], by_row["mean"], atol=0.05 * by_row["sd"])


@pytest.mark.parametrize(
    ("effects", "levels"), [("a", 5), ("a + b", 5), ("a + b + c", 5), ("a", 210), ("a + b + c", 410)]
)
def test_rows_that_say_nothing_have_an_evidence_of_one_and_leave_the_prior(effects, levels):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 2, (2 * levels, 4)), columns=[*"abcy"]).assign(w=1e-9)
    flags = "--formula", f"y ~ ({effects} | g)", "--weights", "w", "--group-scale", 0.5
    summary = fit(saved(table.assign(g=table.index // 2), "data.csv"), *flags)
    assert_close(summary["log_evidence"], 0, atol=4 * summary["log_evidence_se"] + 0.005)
    slope = summary["hyperparameters"][1]
    assert_close([slope["mean"], slope["sd"]], 0.5, atol=0.05)


@pytest.mark.parametrize("width", [3, 40])
def test_a_learnt_scale_agrees_with_sampling_from_the_prior(width):
    random = np.random.default_rng(2)
    x = random.standard_normal((7, width)) + random.standard_normal((7, 1))
    y = np.array([0, 1, 1, 0, 1, 0, 0])
    summary = fit(
        saved(pd.DataFrame(x).add_prefix("x").assign(y=y), "data.csv"), "--target", "y", "--prior-scale", "learn"
    )
    scales = random.exponential(1, 300_000)
    slopes = scales[:, None] * random.standard_normal((len(scales), width)) / x.std(0, ddof=1)
    logits = random.normal(0, 2.5, (len(scales), 1)) + slopes @ (x - x.mean(0)).T
    log_weights = log_expit(logits * (2 * y - 1)).sum(1)
    weights = np.exp(log_weights - logsumexp(log_weights))
    assert_close(summary["log_evidence"], logsumexp(log_weights) - np.log(len(weights)), atol=0.12)
    for found, values in (summary["hyperparameters"][0], scales), (summary["coefficients"][2], slopes[:, 1]):
        mean = weights @ values
        assert_close(
            [found["mean"], found["sd"]], [mean, np.sqrt(weights @ (values - mean) ** 2)], atol=0.15 * found["sd"]
        )


@pytest.mark.parametrize(("wiggle", "sd_range"), [(1.5, (0.8, 5)), (0, (0, 0.2))])
def test_a_smooth_recovers_a_wiggly_curve_and_leaves_a_line_straight(wiggle, sd_range):
    random = np.random.default_rng(3)
    x = random.uniform(0, 10, 6000)
    truth = wiggle * np.sin(1.3 * x) + 0.2 * (x - 5)
    table = pd.DataFrame({"x": x, "y": (random.logistic(size=len(x)) < truth).astype(int)})
    (scale,) = fit(saved(table, "data.csv"), "--formula", "y ~ s(x)", "-o", "model")["hyperparameters"]
    assert scale["name"] == "sd(s(x))"
    assert sd_range[0] < scale["median"] < sd_range[1]
    errors = (scores("model", "data.csv") - expit(truth)) / scores("model", "data.csv", column="sd")
    assert np.sqrt(np.mean(errors**2)) < 1.8


def test_a_category_of_many_levels_has_the_posterior_of_its_dummy_columns():
    random = np.random.default_rng(5)
    level, x = random.integers(0, 410, 12_000), random.standard_normal(12_000)
    y = random.logistic(size=len(x)) < x + random.normal(-1, 0.7, 410)[level]
    path = saved(pd.DataFrame({"c": [f"k{k}" for k in level], "x": x, "y": y}), "data.csv")
    indexed = fit(path, "--target", "y", "--intercept-scale", 0.5, "-o", "indexed")
    dummies = fit(path, "--target", "y", "--intercept-scale", 0.5, "-o", "dummies", "--method", "smc", "--ess", 2000)
    assert (indexed["hyperparameters"], indexed["groupings"], indexed["log_evidence_laplace"]) == ([], [], None)
    assert_close(indexed["log_evidence"], dummies["log_evidence"], atol=0.25)
    for found, expected in zip(indexed["coefficients"], dummies["coefficients"], strict=True):
        assert found["name"] == expected["name"]
        assert_close([found["mean"], found["sd"]], [expected["mean"], expected["sd"]], atol=0.15 * expected["sd"])
    assert_close(scores("indexed", path), scores("dummies", path), atol=0.02)
