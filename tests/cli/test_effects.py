"""`logis effects`, against a direct calculation from the model's draws."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import BUILD, assert_close, refusal, run, saved
from scipy.special import expit

from logis import BayesianLogisticRegression

NUMBERS = ["mean", "sd", "lower", "upper", "p_positive"]


def effects(*words):
    return pd.read_csv(io.StringIO(run("effects", *words).stdout), dtype={"contrast": str}, keep_default_na=False)


def fitted(table, formula, *flags):
    run("fit", saved(table, "train.csv"), "--formula", formula, "--ess", 1000, "-o", "m.logis", *flags)
    return BayesianLogisticRegression.load("m.logis")


def assert_summarises(line, values, weights, interval=0.9, neutral=0):
    mean = weights @ values
    sd = np.sqrt(weights @ (values - mean) ** 2)
    ends = np.quantile(values, [(1 - interval) / 2, (1 + interval) / 2], weights=weights, method="inverted_cdf")
    assert_close(line[["mean", "sd"]], [mean, sd], atol=0.005 * sd)
    assert_close(line[["lower", "upper"]], ends, atol=0.03 * sd)
    assert_close(line.p_positive, weights @ (values > neutral), atol=0.005)


@pytest.fixture
def table():
    rng = np.random.default_rng(3)
    rows = 600
    made = pd.DataFrame(
        {
            "x": rng.normal(50, 10, rows),
            "z": rng.lognormal(9, 1.5, rows),
            "t": rng.choice([2, 5], rows),
            "g": rng.choice(["b", "c", "a"], rows),
            "site": rng.choice([f"s{k}" for k in range(12)], rows),
            "n": rng.integers(1, 5, rows),
            "o": rng.normal(0, 0.5, rows),
        }
    )
    made["y"] = (rng.random(rows) < expit(0.05 * (made.x - 55) + 0.6 * (made.t == 5) - 0.5 * (made.g == "c"))) * 1
    return made


def test_each_kind_of_column_gets_its_line(table):
    draws, weights = fitted(table, "y ~ x + t + g").posterior_draws()

    def p(rows):
        return expit(np.column_stack([np.ones(len(rows)), rows.x, rows.t, rows.g == "b", rows.g == "c"]) @ draws.T)

    found = effects("m.logis", "train.csv", "--interval", 0.95)
    assert list(found) == ["column", "contrast", *NUMBERS]
    assert found[["column", "contrast"]].values.tolist() == [["x", "slope"], ["t", "5"], ["g", "b"], ["g", "c"]]
    expected = [
        (p(table) * (1 - p(table))).mean(0) * draws[:, 1],
        (p(table.assign(t=5)) - p(table.assign(t=2))).mean(0),
        *((p(table.assign(g=level)) - p(table.assign(g="a"))).mean(0) for level in "bc"),
    ]
    for k, values in enumerate(expected):
        assert_summarises(found.iloc[k], values, weights, 0.95)

    high, low = p(table.assign(t=5)).mean(0), p(table.assign(t=2)).mean(0)
    for scale, values in {"ratio": high / low, "odds-ratio": high / (1 - high) * (1 - low) / low}.items():
        line = effects("m.logis", "train.csv", "--of", "t", "--scale", scale).iloc[0]
        assert_summarises(line, values, weights, neutral=1)

    curve = effects("m.logis", "train.csv", "--mean", "--at", "x=30,70.5", "--at", "g=c")
    assert curve.contrast.tolist() == ["mean", "30", "70.5", "c"]
    for k, rows in enumerate([table, table.assign(x=30), table.assign(x=70.5), table.assign(g="c")]):
        assert_summarises(curve.iloc[k], p(rows).mean(0), weights)
    step = effects("m.logis", "train.csv", "--between", "x=30,70.5")
    assert_summarises(step.iloc[0], (p(table.assign(x=70.5)) - p(table.assign(x=30))).mean(0), weights)
    ratio = effects("m.logis", "train.csv", "--at", "x=30,70.5", "--scale", "ratio")
    assert_summarises(
        ratio.iloc[0], p(table.assign(x=70.5)).mean(0) / p(table.assign(x=30)).mean(0), weights, neutral=1
    )


def test_a_slope_moves_every_term_and_is_per_raw_unit(table):
    draws, weights = fitted(table, "y ~ scale(x) * t + I(x^2) + log(z)").posterior_draws()
    rows = table[table.x > 58]  # whose own mean and sd are not the fit's
    sd = table.x.std()
    scaled = (rows.x - table.x.mean()) / sd
    design = np.column_stack([np.ones(len(rows)), scaled, rows.t, rows.x**2, np.log(rows.z), scaled * rows.t])
    p = expit(design @ draws.T)
    along_x = draws[:, 1] / sd + 2 * np.outer(rows.x, draws[:, 3]) + np.outer(rows.t, draws[:, 5]) / sd
    found = effects("m.logis", saved(rows, "old.csv"), "--of", "x,z")
    assert_summarises(found.iloc[0], (p * (1 - p) * along_x).mean(0), weights)
    assert_summarises(found.iloc[1], (p * (1 - p) * np.outer(1 / rows.z, draws[:, 4])).mean(0), weights)


@pytest.mark.parametrize("term", ["ns(x, 3)", "spline(x, 3) * g", "s(x)", "x + (x | site)"])
def test_a_slope_through_a_spline_or_a_grouping_is_that_of_the_predictions(table, term):
    model = fitted(table, f"y ~ {term}", "--precision", "double").set_params(precision="double")
    rows = table[table.x < 45]
    moved = [model.predict_proba(rows.assign(x=rows.x + step))[:, 1].mean() for step in (-0.05, 0.05)]
    found = effects("m.logis", saved(rows, "young.csv"), "--of", "x")
    assert_close(found["mean"], np.diff(moved) / 0.1, atol=0.005 * found.sd[0])


@pytest.mark.filterwarnings("ignore::logis.DataNotice")
@pytest.mark.parametrize("formula", ["y ~ x + t + (1 | site)", "y ~ x + t + site"])
def test_both_sides_share_the_draws_of_a_new_level(table, formula):
    table["y"] = (np.random.default_rng(0).random(len(table)) < expit(table.site.str[1:].astype(int) / 3 - 2)) * 1
    model = fitted(table, formula)
    rows = table.head(30).assign(site="unseen")
    found = effects("m.logis", saved(rows, "new.csv"), "--of", "t,x")
    # Only then does each draw's difference have the sign of its coefficient.
    draws, weights = model.posterior_draws()
    assert_close(found.p_positive, [weights @ (draws[:, j] > 0) for j in (2, 1)], atol=0.003)
    moved = [model.predict_posterior(rows.assign(t=t))["p"].mean() for t in (2, 5)]
    assert_close(found["mean"][0], np.diff(moved), atol=1e-5)


@pytest.mark.parametrize("role", ["--weights", "--trials"])
def test_counted_rows_with_offsets_equal_the_expanded_rows(table, role):
    draws, weights = fitted(table, "y ~ x + g", role, "n", "--offset", "o").posterior_draws()
    expanded = table.loc[table.index.repeat(table.n)].drop(columns=["n", "y"])
    found = effects("m.logis", "train.csv")
    assert found.column.tolist() == ["x", "g", "g"]
    assert_close(found[NUMBERS], effects("m.logis", saved(expanded, "long.csv"))[NUMBERS], rtol=1e-3, atol=1e-7)
    design = np.column_stack([np.ones(len(expanded)), expanded.x, expanded.g == "b", expanded.g == "c"])
    p = expit(design @ draws.T + expanded[["o"]].values)
    assert_summarises(found.iloc[0], (p * (1 - p)).mean(0) * draws[:, 1], weights)
    named = effects("m.logis", saved(table.rename(columns={"n": "people"}), "census.csv"), "--weights", "people")
    assert_close(named[NUMBERS], found[NUMBERS], rtol=1e-6)


def test_each_line_by_a_category_equals_a_run_on_its_rows(table):
    table["g"] = pd.Categorical(table.g, ["c", "a", "b"])  # first seen, and in bytes, they come in other orders
    run("fit", saved(table, "train.parquet"), "--formula", "y ~ x * g + t", "-o", "m.logis")
    found = effects("m.logis", "train.parquet", "--by", "g,t")
    assert list(found)[:4] == ["g", "t", "column", "contrast"]
    for (level, t), rows in table.groupby(["g", "t"], observed=True):
        alone = effects("m.logis", saved(rows, "part.parquet"))
        assert_close(found[(found.g == level) & (found.t == t)][NUMBERS], alone[NUMBERS], rtol=1e-5)


def test_a_file_of_many_batches_gives_the_same_answer(table):
    fitted(table, "y ~ x + log(z) + g")
    long = saved(pd.concat([table] * 150), "long.csv")
    assert_close(effects("m.logis", long)[NUMBERS], effects("m.logis", "train.csv")[NUMBERS], rtol=1e-4)


def test_dates_booleans_and_odd_levels_can_be_set(frame, model):
    found = effects(model, "clean.csv", "--of", "member,city", "--at", "joined=2021-01-01", "--at", "city=Oslo, NO")
    assert found.contrast.tolist() == ["true", "Oslo, NO", 'the "big" one', "missing", "2021-01-01", "Oslo, NO"]
    whole, loaded = frame.dropna(subset="income"), BayesianLogisticRegression.load(model)

    def mean(**cells):
        return loaded.predict_proba(whole.assign(**cells))[:, 1].mean()

    expected = {0: mean(member=True) - mean(member=False), 3: mean(city=[None] * len(whole)) - mean(city="Genève")}
    expected |= {4: mean(joined=pd.Timestamp("2021-01-01")), 5: mean(city="Oslo, NO")}
    assert_close(found["mean"][list(expected)], list(expected.values()), atol=1e-5)
    assert "2 rows got no score" in run("effects", model, "clean.csv").stderr


def test_what_has_no_slope_or_ratio_is_refused_by_name_and_otherwise_left_out(table):
    fitted(table.assign(n=table.n - 1), "y ~ x + cut(z, c(0, 5000, Inf)) + g + sqrt(n) + offset(o) + (1 | site)")
    for flags, cause in {
        ("x", "--scale", "ratio"): "a slope has no ratio; use --at",
        ("z",): "--at",
        ("n",): "sqrt(n)",
    }.items():
        assert cause in refusal("effects", "m.logis", "train.csv", "--of", *flags)
    done = run("effects", "m.logis", "train.csv")
    assert pd.read_csv(io.StringIO(done.stdout)).column.tolist() == ["x", "g", "g"]
    assert "left out 'z'" in done.stderr
    assert "'n' has no result" in done.stderr
    assert "left out 'x' and 'n'" in run("effects", "m.logis", "train.csv", "--scale", "odds-ratio").stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--of", "agee"], "did you mean 'age'"),
        (["--at", "age"], "COLUMN=A,B"),
        (["--at", "age=old"], "'old' is not a value"),
        (["--at", "age=inf"], "is not a value"),
        (["--at", "city=Rome"], "no level 'Rome'"),
        (["--at", "age=30", "--scale", "ratio"], "two values"),
        (["--at", "income=$1,200"], "no commas"),
        (["--at", "income=1,000"], "'000' is not a value"),
        (["--at", "age=12%"], "is not a value"),
        (["--at", "member=maybe"], "like true"),
        (["--at", "joined=19000"], "like 2024-12-31"),
        (["--mean", "--scale", "ratio"], "--scale"),
        (["--by", "town"], "no column 'town'"),
        (["--scale", "log"], "odds-ratio"),
        (["--interval", "95"], "--interval"),
    ],
)
def test_a_bad_question_names_its_cause(model, flags, cause):
    assert cause in refusal("effects", model, "clean.csv", *flags)


def test_percentages_are_set_as_they_were_written(table):
    fitted(table.assign(x=table.x.round().astype(str) + "%"), "y ~ x")
    assert "like 12%" in refusal("effects", "m.logis", "train.csv", "--at", "x=50")
    assert "extrapolates to '150%'" in run("effects", "m.logis", "train.csv", "--at", "x=50%,150%").stderr
    run("report", "m.logis", "--data", "train.csv", "-o", "report.html")
    assert "<figcaption>x</figcaption>" in Path("report.html").read_text().split("<h2>Effects")[1]


def test_rows_count_by_the_trials_of_cbind_and_a_notice_says_when_they_cannot(table):
    fitted(table, "cbind(y, n - y) ~ x")
    whole = effects("m.logis", "train.csv", "--mean")
    assert_close(effects("m.logis", saved(table.drop(columns="y"), "new.csv"), "--mean")[NUMBERS], whole[NUMBERS])
    assert "did not count by the fit's 'n'" in run("effects", "m.logis", saved(table[["x"]], "bare.csv")).stderr
    assert "by 't' alone" in run("effects", "m.logis", "train.csv", "--weights", "t").stderr


def test_a_negative_weight_is_refused(frame, model):
    assert "row 1, the weight" in refusal("effects", model, saved(frame.assign(w=-1), "w.csv"), "--weights", "w")


@pytest.mark.skipif(not (BUILD / "logis_emulated").exists(), reason="no CUDA toolkit, so no emulated GPU")
@pytest.mark.parametrize("formula", ["y ~ x + log(z) + g", "y ~ x + log(z) + g + (x | site)"])
def test_the_gpus_kernels_give_the_same_effects(table, formula):
    fitted(table, formula)
    rows = saved(table.head(60), "few.csv")
    done = run("effects", "m.logis", rows, "--by", "t", "--device", "cuda", program=BUILD / "logis_emulated")
    found, expected = pd.read_csv(io.StringIO(done.stdout)), effects("m.logis", rows, "--by", "t")
    assert_close((found[NUMBERS[:4]] - expected[NUMBERS[:4]]).div(expected.sd, axis=0), 0, atol=0.02)
