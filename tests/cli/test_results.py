"""Unseen levels, totals, products and the extremes, against direct calculations."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, columns, fit, outcome_of, refusal, run, saved, scores
from scipy.special import expit, log_expit, logsumexp

from logis import BayesianLogisticRegression


@pytest.fixture
def plots():
    rng = np.random.default_rng(8)
    table = pd.DataFrame(
        {"year": rng.integers(1995, 2021, 900), "soil": rng.choice(["clay", "loam", "sand"], 900, p=[0.6, 0.3, 0.1])}
    )
    slopes, shifts = (
        table.soil.map(dict(zip(["clay", "loam", "sand"], each, strict=True))) for each in ([0.1, -0.1, 0], [-1, 1, 2])
    )
    table["wet"] = rng.random(900) < 0.5
    table["y"] = (rng.logistic(size=900) < shifts + slopes * (table.year - 2008) + table.wet).astype(int)
    return table


@pytest.mark.parametrize("formula", ["y ~ soil + year", "y ~ soil * year * wet", "y ~ 0 + soil + soil:wet"])
@pytest.mark.parametrize("level", ["peat", None])
def test_an_unseen_level_is_a_mixture_of_the_fits_rows(plots, formula, level):
    fit(saved(plots, "a.csv"), "--formula", formula, "-o", "model")
    saved(pd.DataFrame({"year": 2015, "wet": True, "soil": ["clay", "loam", "sand", level]}), "new.csv")
    shares, p, sd = (
        plots.soil.value_counts(normalize=True).sort_index(),
        scores("model", "new.csv"),
        scores("model", "new.csv", column="sd"),
    )
    assert_close(p[3], shares @ p[:3], atol=2e-3)
    assert_close(sd[3], np.sqrt(shares @ (sd[:3] ** 2 + (p[:3] - p[3]) ** 2)), rtol=0.03)
    assert (level or "missing") in run("predict", "model", "new.csv").stderr
    assert np.isnan(scores("model", "new.csv", "--missing", "blank")).tolist() == [False, False, False, True]
    totals = columns(run("predict", "model", "new.csv", "--totals-by", "year").stdout)
    assert_close(totals["mean"], [p.sum()], rtol=1e-4)


def test_a_file_with_no_score_and_a_code_in_another_case_are_refused(plots):
    fit(saved(plots.replace({"clay": "AA"}), "a.csv"), "--target", "y", "-o", "model")
    for flags in [], ["--totals-by", "soil"]:
        assert "no row could be scored" in refusal(
            "predict", "model", "-", *flags, stdin=b"year,soil,wet\n,loam,True\n"
        )
    saved(pd.DataFrame({"year": 2015, "wet": True, "soil": ["AA", "Aa"]}), "new.csv")
    assert "--letter-case" in refusal("predict", "model", "new.csv")
    assert np.ptp(scores("model", "new.csv", "--letter-case", "fold")) == 0
    assert np.ptp(scores("model", "new.csv", "--letter-case", "keep")) > 0.05


def test_totals_count_trials_and_follow_merged_levels(plots):
    plots["soil"] = plots.soil.mask(plots.index % 7 == 0, plots.soil.str.upper())
    plots["n"], plots["w"] = plots.index % 5 + 1, plots.index % 2 + 1
    fit(saved(plots, "a.csv"), "--target", "y", "--trials", "n", "--weights", "w", "-o", "model")
    expected = (scores("model", "a.csv") * plots.n * plots.w).groupby(plots.soil.str.lower()).sum()
    totals = columns(run("predict", "model", "a.csv", "--totals-by", "soil").stdout)
    assert totals["soil"] == list(expected.index)
    assert_close(totals["mean"], expected, rtol=1e-4)


def test_groups_that_wait_in_a_file_get_the_same_totals(plots):
    fit(saved(plots, "a.csv"), "--formula", "y ~ soil * year", "-o", "model")
    saved(plots.assign(farm=plots.index * 7 % 400, soil=plots.soil.mask(plots.index % 50 == 0, "peat")), "new.csv")
    job = ["predict", "model", "new.csv", "--totals-by", "farm", "--exposure", "year"]
    at_once, in_rounds = columns(run(*job).stdout), columns(run(*job, "--memory", "8MiB").stdout)
    for name, cells in at_once.items():
        assert_close(in_rounds[name], np.array(cells, dtype=float), rtol=1e-6)


@pytest.mark.parametrize(
    "formula",
    ["y ~ soil * year", "y ~ soil + soil:year + year", "y ~ wet + soil:wet + wet:year + year + soil:wet:year"],
)
def test_centred_products_are_reported_for_the_columns_as_they_are(plots, formula):
    model = BayesianLogisticRegression(formula=formula).fit(plots)
    parts = {"year": plots.year, "wet": plots.wet, "wet[true]": plots.wet, "wet[false]": ~plots.wet}
    parts |= {f"soil[{level}]": plots.soil == level for level in set(plots.soil)}
    design = np.column_stack([np.prod([parts[part] for part in name.split(":")], axis=0) for name in model.coef_names_])
    draws, weights = model.posterior_draws()
    assert_close(model.predict_proba(plots)[:, 1], expit(draws[:, 0] + design @ draws[:, 1:].T) @ weights, atol=1e-4)
    assert model.tail_probability(plots[:1], 0.5, draws=2000)[0].reliable


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y ~ 0 + wet", "wet[false] wet[true]"),
        ("y ~ wet + wet:year", "(Intercept) wet wet[false]:year wet[true]:year"),
        ("y ~ year:wet + year:soil", "(Intercept) year:wet[false] year:wet[true] year:soil[loam] year:soil[sand]"),
        ("y ~ 0 + farm + year", "farm[all] year"),
        ("y ~ 0 + . - soil - wet - farm", "year one"),
    ],
)
def test_columns_are_coded_as_in_r(plots, formula, expected):
    found = fit(saved(plots.assign(farm="all", one=1), "a.csv"), "--formula", formula)
    assert [c["name"] for c in found["coefficients"]] == expected.split()


@pytest.mark.parametrize("precision", ["auto", "double"])
def test_huge_values_score_as_certain(plots, precision):
    fit(saved(plots.assign(y=outcome_of(plots.year))[["year", "y"]], "a.csv"), "--target", "y", "-o", "model")
    years = np.outer([1, -1], [1e19, 1e25, 1e39, 1e120]).ravel()
    saved(pd.DataFrame({"year": years}), "new.csv")
    for column in "p", "lower", "upper":
        assert_close(
            scores("model", "new.csv", "--interval", 0.9, "--precision", precision, column=column), years > 0, atol=1e-9
        )


def test_loo_leaves_out_no_more_than_a_rows_weight(plots):
    few = plots[:60].assign(w=np.resize([0.2, 0.7, 1], 60))
    found = fit(saved(few, "a.csv"), "--formula", "y ~ 1", "--weights", "w", "--loo")["elpd_loo"]
    grid = np.linspace(-8, 8, 2001)[:, None]
    each = log_expit(np.where(few.y, grid, -grid))
    without = (each @ few.w.to_numpy())[:, None] - grid**2 / (2 * 2.5**2) - few.w.to_numpy() * each
    assert_close(found, few.w @ (logsumexp(without + each, 0) - logsumexp(without, 0)), atol=0.02)


def test_compare_refuses_rows_that_have_changed_places(plots):
    for name, rows in ("a", plots), ("b", plots[::-1]):
        fit(saved(rows.sort_values("y", kind="stable"), "a.csv"), "--target", "y", "--loo", "-o", name)
    assert "different orders" in refusal("compare", "a", "b")


@pytest.mark.parametrize(("cause", "named"), [("y", "'leak';"), ("y * 4 - year % 3", "'leak';")])
def test_separation_is_blamed_on_its_cause_alone(plots, cause, named):
    notices = fit(saved(plots.assign(leak=plots.eval(cause)), "a.csv"), "--target", "y")["notices"]
    assert any(f"separated by {named}" in notice for notice in notices)
