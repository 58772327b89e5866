"""How groupings are read, refused and scored."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import BUILD, assert_close, assert_same_posterior, columns, fit, refusal, run, saved, scores

ROWS = 400
RANDOM = np.random.default_rng(6)
TABLE = pd.DataFrame(
    {
        "x": RANDOM.uniform(1, 9, ROWS).round(2),
        "f": RANDOM.choice(list("abcd"), ROWS),
        "g": RANDOM.integers(0, 8, ROWS),
        "h": RANDOM.integers(0, 3, ROWS),
        "k": RANDOM.integers(0, 2, ROWS),
        "person": RANDOM.integers(0, 90, ROWS),
    }
)
TABLE["y"] = (RANDOM.logistic(size=ROWS) < (TABLE.g - 4) / 2 + (TABLE.x - 5) / 4 + TABLE.h - 1).astype(int)


def fit_formula(formula, table=TABLE, *flags, path="data.csv"):
    return fit(saved(table, path), "--formula", formula, "--ess", 1000, "-o", "model", *flags)


def scores_of(table, *flags, path="new.csv", **options):
    return scores("model", saved(table, path), *flags, **options)


def names(summary):
    return [each["name"] for each in summary["hyperparameters"]]


@pytest.mark.parametrize("path", ["new.csv", "new.parquet"])
def test_a_whole_number_is_one_level_however_it_is_stored(path):
    fit_formula("y ~ x + (1 | g)", path="data.parquet")
    expected = scores_of(TABLE)
    for stored in float, str, "category":
        assert_close(scores_of(TABLE.astype({"g": stored}), path=path), expected)


@pytest.mark.parametrize(
    "labels", [[9_000_000_000_000_000_001 + k for k in range(8)], ["7", "007", "a", "A", "a.", "1.5", "1.50", "=1"]]
)
def test_levels_are_never_merged(labels):
    table = TABLE.assign(g=np.array(labels)[TABLE.g])
    assert fit_formula("y ~ (1 | g)", table, path="data.parquet")["groupings"] == [
        {"name": "g", "levels": 8, "effects": 1}
    ]
    assert len(set(scores_of(table))) == 8
    assert set(columns(run("summary", "model", "--groups", "--verbatim").stdout)["level"]) == set(map(str, labels))
    assert "=1" not in columns(run("summary", "model", "--groups").stdout)["level"]


def test_pairs_stay_apart_when_their_cells_hold_colons_and_only_those_that_occur_count():
    table = TABLE.assign(h=np.array(["p:q", "p", "p"])[TABLE.h], k=np.array(["r", "q:r"])[TABLE.k])
    assert fit_formula("y ~ (1 | h:k)", table)["groupings"][0]["levels"] == 4
    nested = TABLE.assign(**{name: (TABLE.person + k) % 100 for k, name in enumerate("abcdef")})
    assert fit_formula("y ~ (1 | a:b:c:d:e:f)", nested)["groupings"][0]["levels"] == TABLE.person.nunique()


def test_uncorrelated_effects_of_a_category_have_an_sd_each():
    assert names(fit_formula("y ~ f + (f || g)")) == [
        f"sd({name} | g)" for name in ["(Intercept)", "f[b]", "f[c]", "f[d]"]
    ]


def test_a_dot_leaves_out_the_groupings_and_a_bracket_keeps_its_own_intercept():
    summary = fit_formula("y ~ . + (0 + x | g)", TABLE[["x", "g", "y"]])
    assert [each["name"] for each in summary["coefficients"]] == ["(Intercept)", "x"]
    assert names(summary) == ["sd(x | g)"]


@pytest.mark.parametrize(
    ("formula", "flags", "message"),
    [
        ("y ~ (x | g) + (k | g)", [], "'(k | g)' gives 'g' the effect '(Intercept)' a second time"),
        ("y ~ (1 | g:h) + (1 | h:g)", [], "a second time"),
        ("y ~ (1 | one)", [], "in '(1 | one)', 'one' has only one level"),
        ("y ~ (1 | gg)", [], "'(1 | gg)': there is no column 'gg'"),
        ("y ~ (1 | y)", [], "the outcome cannot also be a grouping"),
        ("y ~ (0 | g)", [], "'(0 | g)' has no effect"),
        ("y ~ x:(1 | g)", [], "'(1 | g)' can only be added"),
        ("y ~ x - (1 | g)", [], "'(1 | g)' can only be added"),
        ("y ~ x | g", [], "write (1 | g)"),
        ("y ~ s(x):f", [], "'s(x)' cannot be in a product"),
        ("y ~ s(h)", [], "'s(h)' needs more distinct values"),
        ("y ~ (factor(person) | g)", [], "more than 16 effects"),
        ("y ~ (1 | g)", ["--method", "laplace"], "cannot learn 'sd((Intercept) | g)'"),
        ("y ~ (1 | g)", ["--memory", "1100KiB", "--draws", 10**6], "must all be in memory"),
        ("y ~ x", ["--group-scale", 2], "--group-scale needs a term"),
        ("y ~ 1", ["--prior-scale", "learn"], "needs a slope"),
        ("y ~ x", ["--prior-scale", "learn", "--prior", "cauchy"], "needs --prior normal"),
    ],
)
def test_a_bad_term_is_refused_by_name(formula, flags, message):
    assert message in refusal("fit", saved(TABLE.assign(one=1), "data.csv"), "--formula", formula, *flags)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ (1 | row)", "each level of 'row' has one outcome"),
        ("y ~ (1 | g) + (1 | copy)", "'g' and 'copy' split the rows alike"),
        ("y ~ (copy | g)", "'copy' is constant within each level of 'g'"),
    ],
)
def test_what_the_prior_decides_is_fitted_with_a_notice(formula, message):
    assert message in " ".join(fit_formula(formula, TABLE.assign(row=TABLE.index, copy=10 - TABLE.g))["notices"])


def test_more_effects_than_rows_and_a_true_sd_of_zero_leave_an_interval_with_width():
    summary = fit_formula("y ~ (x | person) + (1 | g)", TABLE[:60].assign(y=np.arange(60) % 2))
    assert summary["reliable"]
    for each in summary["hyperparameters"][:2]:
        assert 0 < each["lower"] < each["upper"] / 4


def test_dropping_missing_rows_gives_the_fit_of_the_cleaned_file():
    holes = TABLE.assign(x=TABLE.x.mask(TABLE.g == 3), g=TABLE.g.mask(TABLE.index == 0))
    assert_same_posterior(fit_formula("y ~ x + (1 | g)", holes), fit_formula("y ~ x + (1 | g)", holes.dropna()))


def test_the_number_of_threads_changes_nothing():
    long, formula = pd.concat([TABLE] * 25), "y ~ x + (1 | person) + (1 | g)"
    assert_same_posterior(fit_formula(formula, long, "--threads", 1), fit_formula(formula, long, "--threads", 3))


def test_a_row_scored_alone_gets_the_numbers_that_it_gets_in_the_whole_file():
    fit_formula("y ~ s(x, 4) + (log(x) | g) + (0 + poly(x, 2) || h)")
    table = TABLE.assign(g=TABLE.g + 4)
    for column in "p", "sd", "upper":
        whole = scores_of(table, "--interval", 0.8, column=column)
        for row in table.g.idxmin(), table.g.idxmax():
            assert_close(scores_of(table[row : row + 1], "--interval", 0.8, column=column), whole[row], rtol=1e-6)


def test_a_row_that_is_new_in_one_grouping_keeps_its_other_effects():
    fit_formula("y ~ (1 | g/h/k)")
    new = pd.DataFrame({"g": [0, 7, 99, 0], "h": [0, 2, 0, 9], "k": 5})
    low, high, unknown, partly = scores_of(new)
    assert low < partly < unknown < high
    assert "'g:h:k'" in run("predict", "model", "new.csv").stderr
    assert_close(scores_of(new, "--new-levels", "g"), unknown, atol=0.02)
    assert scores_of(new, "--new-levels", "g:h")[0] < unknown - 0.1
    assert "no grouping 'x'" in refusal("predict", "model", "new.csv", "--new-levels", "x")


def test_rows_of_one_new_level_share_its_draws_in_totals_and_blank_ones_do_not():
    fit_formula("y ~ (1 | g)")
    new = pd.DataFrame({"g": ["new"] * 100 + [None] * 100, "book": ["shared"] * 100 + ["own"] * 100})
    own, shared = scores_of(new, "--totals-by", "book", column="sd")
    assert_close(shared, 100 * scores_of(new, column="sd")[0], rtol=1e-4)
    assert own < shared / 2


def test_an_unseen_category_is_averaged_beside_a_rows_own_level():
    fit_formula("y ~ f + (1 | g)")
    seen = scores_of(pd.DataFrame({"f": list("abcd") * 2, "g": [0] * 4 + [7] * 4})).reshape(2, 4)
    expected = seen @ TABLE.f.value_counts(normalize=True).sort_index()
    assert_close(scores_of(pd.DataFrame({"f": "z", "g": [0, 7]})), expected, atol=0.01)


def test_saved_draws_give_the_predictions_and_the_summary_of_levels():
    fit_formula("y ~ x + (x | g)")
    groups = pd.DataFrame(columns(run("summary", "model", "--groups", "--save-draws", "draws.csv").stdout))
    draws = pd.read_csv("draws.csv")
    assert list(groups) == ["grouping", "level", "effect", "mean", "sd", "lower", "upper"]
    assert_close(groups["mean"], draws.iloc[:, -16:].mean(), atol=1e-6)
    logits = draws["(Intercept)"] + draws["(Intercept) | g[2]"] + 7 * (draws["x"] + draws["x | g[2]"])
    assert_close(scores_of(pd.DataFrame({"x": [7], "g": [2]})), np.mean(1 / (1 + np.exp(-logits))), rtol=1e-4)


def test_loo_matches_refits_and_compares_with_a_flat_model():
    table = TABLE[:40]
    found = fit(saved(table, "all.csv"), "--formula", "y ~ (1 | h)", "--loo", "-o", "grouped")
    exact = 0
    for (level, outcome), rows in table.groupby(["h", "y"]):
        fit(saved(table.drop(rows.index[0]), "rest.csv"), "--formula", "y ~ (1 | h)", "-o", "model")
        p = scores_of(pd.DataFrame({"h": [level]}))[0]
        exact += len(rows) * np.log(p if outcome else 1 - p)
    assert_close(found["elpd_loo"], exact, atol=0.25)
    fit("all.csv", "--formula", "y ~ 1", "--loo", "-o", "flat")
    assert "elpd" in run("compare", "grouped", "flat").stdout
    assert "for new rows of the same levels" in run("summary", "grouped").stdout


def test_loo_of_one_row_for_each_level_says_why_it_cannot_be_trusted():
    counts = pd.DataFrame({"g": range(12), "n": 500, "y": np.linspace(30, 470, 12).astype(int)})
    summary = fit_formula("y ~ (1 | g)", counts, "--trials", "n", "--loo")
    assert len(summary["loo_high_k_rows"]) > 6
    assert "most of what is known of its level" in summary["notices"][-1]


def test_the_report_draws_each_effect_and_tail_points_to_predict():
    fit_formula("y ~ x + (x | g)", TABLE.assign(g=TABLE.g.map("<b>{}".format)))
    run("report", "model", "--data", "data.csv", "-o", "report.html")
    page = Path("report.html").read_text()
    assert ("(Intercept) by g" in page, "x by g" in page, "<b>" in page) == (True, True, False)
    assert "--below" in refusal("tail", "model", "data.csv", "--at", "data.csv", "--below", 0.1)


@pytest.mark.skipif(not (BUILD / "logis_emulated").exists(), reason="no CUDA toolkit, so no emulated GPU")
class TestOnTheEmulatedGpu:
    FIT = "fit", "data.csv", "--formula", "y ~ x + (1 | person) + (x | h)", "--draws", 1024, "--json", "--loo"

    def emulated(self, *words, fault="", **options):
        environment = os.environ | ({"LOGIS_EMULATED_FAULT": fault} if fault else {})
        return run(*words, program=BUILD / "logis_emulated", env=environment, **options)

    def test_it_agrees_with_the_cpu(self):
        saved(TABLE, "data.csv")
        expected = json.loads(run(*self.FIT, "-o", "model").stdout)
        found = json.loads(self.emulated(*self.FIT, "--device", "cuda").stdout)
        assert found["device"] == "cuda:0"
        assert_close(
            [found[key] for key in ("log_evidence", "elpd_loo")],
            [expected[key] for key in ("log_evidence", "elpd_loo")],
            atol=0.05,
        )
        saved(TABLE.assign(person=TABLE.person + 45), "new.csv")
        for flags in ["--interval", 0.9], ["--totals-by", "k"]:
            on_gpu = columns(self.emulated("predict", "model", "new.csv", *flags, "--device", "cuda").stdout)
            for name, values in columns(run("predict", "model", "new.csv", *flags).stdout).items():
                assert_close(on_gpu[name], np.array(values, dtype=float), rtol=2e-3)

    @pytest.mark.parametrize("fault", ["SumLevelChunk", "add_chunks", "add_effects"])
    def test_a_fault_is_caught(self, fault):
        saved(TABLE, "data.csv")
        assert "the host disagree" in self.emulated(*self.FIT, "--device", "cuda", fault=fault, status=1).stderr
        assert json.loads(self.emulated(*self.FIT, fault=fault).stdout)["device"] == "cpu"


def test_booleans_and_whole_numbers_are_the_same_levels_however_they_are_stored():
    table = pd.DataFrame({"b": [True, False] * 40, "g": [1, 2, 3, 4] * 20, "y": [1, 0, 1, 1, 0] * 16})
    run("fit", saved(table, "t.csv"), "--formula", "y ~ (1 | b) + (1 | g)", "-o", "m.logis")
    assert_close(scores("m.logis", saved(table, "t.parquet"), "--missing", "error"), scores("m.logis", "t.csv"))
    mixed = saved(table.head(3).assign(g=["1", "1.0", "9"]), "mixed.csv")
    assert columns(run("predict", "m.logis", mixed, "--totals-by", "g").stdout)["rows"] == ["2", "1"]
    assert "row 3" in refusal("predict", "m.logis", mixed, "--missing", "error")
    assert np.isnan(scores("m.logis", mixed, "--missing", "blank")).tolist() == [False, False, True]


def test_new_levels_have_effects_of_their_own_even_in_one_draw():
    table = pd.DataFrame({"g": np.arange(400) % 20, "y": (np.arange(400) % 20 > np.arange(400) % 19) * 1})
    run("fit", saved(table, "t.csv"), "--formula", "y ~ (1 | g)", "-o", "m.logis")
    run("summary", "m.logis", "--save-draws", "draws.csv")
    p = scores("m.logis", saved(pd.DataFrame({"g": range(100, 2100)}), "new.csv"), "--draws", 1, column="draw_1")
    assert_close(np.log(p / (1 - p)).std(), pd.read_csv("draws.csv").iloc[0, 1], rtol=0.06)


def test_the_evidence_holds_when_every_level_has_one_outcome_only():
    table = pd.DataFrame({"g": range(100), "k": [0, 4] * 50, "n": 4})
    found = fit(saved(table, "t.csv"), "--formula", "k ~ (1 | g)", "--trials", "n", "--ess", 20_000)
    mu, sd, z = np.linspace(-12, 12, 97), np.linspace(0.25, 40, 160), np.linspace(-7, 7, 1401)
    p = 1 / (1 + np.exp(-mu[:, None, None] - sd[:, None] * z))
    normal = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
    prior = np.exp(-((mu[:, None] / 2.5) ** 2) / 2 - sd) / (2.5 * np.sqrt(2 * np.pi))
    exact = np.log((prior * ((p**4 @ normal) * ((1 - p) ** 4 @ normal)) ** 50).sum() * 0.25**2)
    assert_close(found["log_evidence"], exact, atol=0.012)
