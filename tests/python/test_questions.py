"""Effects, totals, draws, reasons and contrasts in Python, against the command."""

import io

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, run

from logis import BayesianLogisticRegression, DataNotice


def printed(*words):
    return pd.read_csv(io.StringIO(run(*words).stdout), keep_default_na=False)


@pytest.fixture
def fitted(frame):
    rows = frame.dropna().assign(w=lambda t: t.age % 3 + 1).set_index("id")
    rows.to_csv("rows.csv")
    model = BayesianLogisticRegression(formula="bought ~ age * member + city", weights="w").fit(rows)
    model.save("m.logis")
    return model, rows


def assert_same_table(found, expected):
    assert list(found.columns) == list(expected)
    for name in expected:
        if expected[name].dtype.kind in "fi":
            assert_close(found[name], expected[name], rtol=1e-5)
        else:
            assert list(found[name]) == list(expected[name])


@pytest.mark.filterwarnings("ignore:.*alone")
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_answers_equal_the_commands_in_the_callers_kind_of_frame(fitted, library):
    model, rows = fitted
    X = rows if library == "pandas" else pytest.importorskip("polars").from_pandas(rows)
    answers = {
        ("effects", "--by", "city", "--interval", 0.8): model.effects(X, by="city", interval=0.8),
        ("effects", "--of", "city", "--at", "age=20,40", "--scale", "ratio"): model.effects(
            X, "city", at={"age": [20, 40]}, scale="ratio"
        ),
        ("predict", "--totals-by", "city", "--exposure", "income"): model.totals(X, "city", exposure="income"),
    }
    for (command, *flags), found in answers.items():
        assert type(found) is type(X)
        assert_same_table(found, printed(command, "m.logis", "rows.csv", *flags))
    scored = printed("predict", "m.logis", "rows.csv", "--explain", 2, "--draws", 5)
    assert_same_table(model.explain(X, 2), scored.iloc[:, 2:6])
    assert_close(model.predict_draws(X, 5), scored.iloc[:, 6:], rtol=1e-7)
    assert model.explain(rows).index.equals(rows.index)


def test_weights_may_be_a_vector_and_groups_keep_their_type(fitted):
    model, rows = fitted
    found = model.effects(rows.drop(columns="w"), by=["member", "age"], mean=True, weights=rows.w)
    assert found[["member", "age"]].values.tolist() == sorted(rows[["member", "age"]].drop_duplicates().values.tolist())
    assert_close(found["mean"], model.effects(rows, by=["member", "age"], mean=True)["mean"], rtol=1e-9)
    with pytest.raises(TypeError, match="name"):
        model.totals(rows, rows.city)


def test_a_model_of_arrays_answers_too(arrays):
    x, y = arrays
    x[:, 3] = x[:, 3] > 0
    model = BayesianLogisticRegression().fit(x, y)
    found = model.effects(x[:1])
    assert found["contrast"].tolist() == ["slope"] * 3 + ["1"]
    assert_close(found["mean"][3], np.diff(model.predict_proba([[*x[0, :3], 0], [*x[0, :3], 1]])[:, 1]), atol=1e-5)
    assert_close(model.contrast("V1 - V2")["mean"], model.coef_[0, 0] - model.coef_[0, 1])
    assert model.prior_sensitivity()["name"].tolist() == ["(Intercept)", "V1", "V2", "V3", "V4"]
    with pytest.warns(DataNotice, match="no ratio"):
        model.effects(x, scale="ratio")
    with pytest.raises(ValueError, match="use `at`"):
        model.effects(x, "V1", scale="ratio")


@pytest.mark.parametrize(("class_weight", "factors"), [({0: 1, 1: 3}, [1, 3]), ("balanced", None)])
def test_class_weights_multiply_the_rows_weights(arrays, class_weight, factors):
    x, y = arrays
    w = np.arange(len(y)) % 3 + 1.0
    factors = np.array(factors or w.sum() / 2 / np.bincount(y, w))
    found = BayesianLogisticRegression(class_weight=class_weight).fit(x, y, w)
    assert_close(found.coef_, BayesianLogisticRegression().fit(x, y, w * factors[y]).coef_, rtol=1e-6)


def test_a_notebook_shows_the_summary_and_names_stay_text(arrays):
    x, y = arrays
    model = BayesianLogisticRegression().fit(pd.DataFrame(x, columns=["<script>", "$a$", "c", "d"]), y)
    html = model.summary(interval=0.95, contrasts="c - d")._repr_html_()
    assert html.count("<table>") == 2
    assert all(text in html for text in ("&lt;script&gt;", "97.5%", "c - d", "log evidence", "reliable"))
    assert all(text not in html for text in ("<script>", "$a$"))
    assert "c ~ normal(0, " in model.methods()
