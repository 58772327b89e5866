"""R's forms of a formula, against the same columns computed beforehand."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, fit, posterior, refusal, run, saved, scores
from scipy.interpolate import BSpline
from scipy.special import expit


@pytest.fixture
def table():
    rng = np.random.default_rng(4)
    made = pd.DataFrame(
        {"a": rng.uniform(1, 9, 400).round(2), "b": rng.normal(size=400), "g": rng.choice(list("pqr"), 400)}
    )
    made["y"], made["n"] = rng.binomial(1, expit(0.4 * made.a - 2)), rng.integers(1, 6, 400)
    made["k"] = rng.binomial(made.n, 0.3)
    return made


def numbers(summary):
    return list(posterior(summary).values())


@pytest.mark.parametrize(
    ("term", "compute"),
    [
        ("I(a^2 / (1 + abs(b)))", lambda t: t.a**2 / (1 + t.b.abs())),
        ("I(-a^2 + 2 * b - 1)", lambda t: -(t.a**2) + 2 * t.b - 1),
        ("log(a + 1)", lambda t: np.log(t.a + 1)),
        (
            "I(log1p(a) * log2(a) - log10(a) + exp(b))",
            lambda t: np.log1p(t.a) * np.log2(t.a) - np.log10(t.a) + np.exp(t.b),
        ),
        ("I(a > 5 & g != 'q' | !(b < 1))", lambda t: (t.a > 5) & (t.g != "q") | ~(t.b < 1)),
        ("scale(a)", lambda t: (t.a - t.a.mean()) / t.a.std()),
        ("cut(a, c(0, 3, 6, Inf))", lambda t: pd.cut(t.a, [0, 3, 6, np.inf], labels=list("uvw"))),
        ("relevel(factor(g), ref = 'r')", lambda t: t.g.replace("r", "a")),
        ("C(g, Treatment('r'))", lambda t: t.g.replace("r", "a")),
        ("as.factor(n)", lambda t: "n" + t.n.astype(str)),
    ],
)
def test_a_term_equals_its_column_and_what_it_learnt_is_reused(table, term, compute):
    table["ready"] = compute(table)
    written = fit(saved(table, "t.csv"), "--formula", f"y ~ {term}", "-o", "written.logis")
    assert_close(numbers(written), numbers(fit("t.csv", "--formula", "y ~ ready", "-o", "ready.logis")), rtol=1e-5)
    assert_close(scores("written.logis", saved(table.head(2), "two.csv")), scores("ready.logis", "two.csv"), rtol=1e-5)


def test_bs_has_the_b_splines_of_its_quantiles(table):
    knots = np.r_[[table.a.min()] * 3, table.a.quantile([0, 1 / 3, 2 / 3, 1]), [table.a.max()] * 3]
    table[list("cdefh")] = BSpline.design_matrix(table.a, knots, 3).toarray()[:, 1:]
    written = fit(saved(table, "t.csv"), "--formula", "y ~ bs(a, df = 5)")
    assert_close(numbers(written), numbers(fit("t.csv", "--formula", "y ~ c + d + e + f + h")), rtol=1e-4)


@pytest.mark.parametrize(
    ("written", "plain", "flags"),
    [
        ("y ~ g/a", "y ~ g + g:a", []),
        ("y ~ g + a %in% g", "y ~ g + g:a", []),
        ("y ~ a + offset(b)", "y ~ a", ["--offset", "b"]),
        ("y ~ a + offset(b / 2) + offset(0.5 * b)", "y ~ a", ["--offset", "b"]),
        ("cbind(k, n - k) ~ a", "k ~ a", ["--trials", "n"]),
        ("y > 0.5 ~ a", "y ~ a", []),
        ("I(g == 'q') ~ a", "is_q ~ a", []),
    ],
)
def test_two_spellings_of_one_model_agree(table, written, plain, flags):
    path = saved(table.assign(is_q=table.g == "q"), "t.csv")
    found, expected = (
        fit(path, "--formula", written, "-o", "1.logis"),
        fit(path, "--formula", plain, "-o", "2.logis", *flags),
    )
    assert_close(numbers(found), numbers(expected), rtol=1e-6)
    metrics = [run("predict", name, path).stderr.splitlines()[-1] for name in ("1.logis", "2.logis")]
    assert metrics[0] == metrics[1]
    assert "log loss" in metrics[0]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ log(b)", "log(b)"),
        ("y ~ I(g + 1)", "'g'"),
        ("y ~ cut(a, c(2, 4, 6))", "outside the breaks"),
        ("y ~ relevel(g, ref = 'z')", "no level 'z'"),
        ("y ~ I(g == 'z')", "no level 'z'"),
        ("y ~ ifelse(a > 1, 1, 0)", "I("),
        ("cbind(k, 0 - n) ~ a", "row"),
    ],
)
def test_what_cannot_be_done_names_its_cause(table, formula, cause):
    assert cause in refusal("fit", saved(table, "t.csv"), "--formula", formula)
