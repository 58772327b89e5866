"""What a data frame or a Parquet file knows about its columns, and labels that only Python can tell apart."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import assert_close, assert_same_posterior, fit, run

from logis import BayesianLogisticRegression


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": (2 * x[:, 0] + rng.logistic(size=200) > 0).astype(int)})


@pytest.mark.parametrize("labels", [("A", "a"), ("ok", "ok "), ("1", "1.0"), ("EU", "NA"), (2**60, 2**60 + 1)])
def test_classes_that_a_file_would_merge_stay_apart(table, labels):
    X = table[["a", "b"]]
    found = BayesianLogisticRegression().fit(X, np.array(labels)[table.y])
    assert found.classes_.tolist() == list(labels)
    assert_close(found.coef_, BayesianLogisticRegression().fit(X, table.y).coef_)


@pytest.mark.parametrize("names", [[2019, 2020], [1, 0]])
def test_numbers_as_column_names_are_matched_by_name(table, names):
    X = table[["a", "b"]].set_axis(names, axis=1)
    model = BayesianLogisticRegression().fit(X, table.y)
    assert_close(model.predict_proba(X[names[::-1]]), model.predict_proba(X))


def test_a_duration_is_days_in_any_unit(table):
    seconds = (table.a * 86400).round().astype(int)
    expected = BayesianLogisticRegression(target="y").fit(table.assign(a=seconds / 86400))
    for unit in "s", "ns":
        timed = table.assign(a=pd.to_timedelta(seconds, unit="s").dt.as_unit(unit))
        timed.to_parquet("timed.parquet")
        assert_close(fit("timed.parquet", "--target", "y")["coefficients"][1]["mean"], expected.coef_[0, 0], rtol=1e-4)
        assert_close(BayesianLogisticRegression(target="y").fit(timed).coef_, expected.coef_, rtol=1e-4)


def test_a_stored_category_keeps_its_levels_though_they_spell_numbers(table):
    table["b"] = pd.Categorical(["10", "20", "30", "20"] * 50)
    table.to_parquet("levels.parquet")
    names = ["a", "b[20]", "b[30]"]
    assert [found["name"] for found in fit("levels.parquet", "--target", "y")["coefficients"][1:]] == names
    assert BayesianLogisticRegression(target="y").fit(table).coef_names_.tolist() == names


def test_times_are_kept_and_name_their_groups(table):
    table["at"] = pd.to_datetime(["2024-01-02 04:30", "2024-01-03 00:00"] * 100, utc=True).tz_convert("Asia/Tokyo")
    table["wait"] = pd.to_timedelta(np.arange(200), unit="h")
    table.to_parquet("times.parquet")
    run("fit", "times.parquet", "--formula", "y ~ a", "-o", "model")
    run("predict", "model", "times.parquet", "--keep", "at,wait", "-o", "scores.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("scores.parquet")[["at", "wait"]], table[["at", "wait"]])
    assert "\n2024-01-02 04:30:00,100," in run("predict", "model", "times.parquet", "--totals-by", "at").stdout


def typed_columns(table):
    """The same five values in each of Arrow's types, by whether they should act as numbers, days or text."""
    codes = np.arange(len(table)) % 5
    words = pa.array(np.array(list("vwxyz"))[codes])
    numbers = [pa.int8(), pa.uint16(), pa.int32(), pa.uint64(), pa.float32(), pa.float64()]
    days = pa.array(codes.astype("int32"), pa.date32())
    return {
        "numbers": [pa.array(codes).cast(kind) for kind in numbers] + [pa.array(map(Decimal, codes.tolist()))],
        "days": [days, days.cast(pa.date64()), days.cast(pa.timestamp("ms")), days.cast(pa.timestamp("ns", "UTC"))],
        "text": [words, words.cast(pa.large_string()), words.dictionary_encode()],
    }


@pytest.mark.parametrize("kind", ["numbers", "days", "text"])
def test_a_file_and_each_kind_of_frame_agree_on_every_type(table, kind):
    expected = None
    for column in typed_columns(table)[kind]:
        arrow = pa.table({"a": table.a, "b": column, "y": table.y})
        pq.write_table(arrow, "typed.parquet")
        expected = expected or fit("typed.parquet", "--target", "y")
        assert_same_posterior(fit("typed.parquet", "--target", "y"), expected)
        for frame in arrow.to_pandas(), arrow.to_pandas(types_mapper=pd.ArrowDtype), pl.from_arrow(arrow):
            assert_same_posterior(BayesianLogisticRegression(target="y").fit(frame).summary(), expected)
