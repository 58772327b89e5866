"""What must hold for any table, tried on seeded ones."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_close, assert_same_posterior, fit, saved, scores

from logis import BayesianLogisticRegression

pytestmark = [pytest.mark.parametrize("seed", range(8)), pytest.mark.filterwarnings("ignore::logis.DataNotice")]


def random_table(rng):
    rows = int(rng.integers(80, 300))
    kinds = {
        "real": rng.normal(size=rows).round(5) * 10.0 ** rng.integers(3),
        "count": rng.poisson(3, rows),
        "flag": rng.random(rows) < 0.3,
        "word": rng.choice(["east", "west, far", "süd"], rows),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, rows), unit="D"),
    }
    table = pd.DataFrame({name: kinds[name] for name in rng.permutation(list(kinds))}).convert_dtypes()
    for name in rng.choice(table.columns, 2):
        table[name] = table[name].mask(rng.random(rows) < 0.05)
    return table.assign(y=rng.choice(["no", "yes"], rows))


def test_any_format_in_any_parts_through_any_interface_gives_one_model(seed):
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    expected = fit(saved(table, "whole.csv"), "--target", "y")
    cuts = [0, *sorted(rng.integers(len(table), size=3)), len(table)]
    for k in range(4):
        extension, options = [("csv", {}), ("csv", {"sep": ";"}), ("csv.gz", {}), ("parquet", {}), ("arrow", {})][
            rng.integers(5)
        ]
        part = table[cuts[k] : cuts[k + 1]].reset_index(drop=True)
        saved(part[rng.permutation(table.columns)] if k else part, f"parts/{k}.{extension}", **options)
    assert_same_posterior(fit("parts", "--target", "y"), expected)
    for frame in table, pd.read_csv("whole.csv"), pl.from_pandas(table), pl.read_csv("whole.csv"):
        assert_same_posterior(BayesianLogisticRegression(target="y").fit(frame).summary(), expected)


def test_a_saved_model_scores_as_it_did(seed):
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    model = BayesianLogisticRegression(formula="y ~ word * real + flag:count + day", missing="indicator").fit(table)
    model.save("model")
    new = table.assign(word=table.word.mask(table.index % 9 == 0, "north"))
    expected = model.predict_proba(new)[:, 1]
    for copy in BayesianLogisticRegression.load("model"), pickle.loads(pickle.dumps(model)):
        assert_close(copy.predict_proba(new)[:, 1], expected, rtol=0)
    assert_close(scores("model", saved(new, "new.csv")), expected, rtol=1e-6)


def test_moving_and_rescaling_a_column_changes_no_prediction(seed):
    rng = np.random.default_rng(seed)
    table = random_table(rng).dropna()
    formula = [
        "y ~ word * real",
        "y ~ real * count * flag",
        "y ~ (word + real + count)^2",
        "y ~ poly(count, 2) * real",
    ][seed % 4]
    moved = table.assign(
        **{name: (table[name] + rng.uniform(-1e4, 1e4)) * 10 ** rng.uniform(-4, 4) for name in ("real", "count")}
    )
    first, second = (BayesianLogisticRegression(formula=formula).fit(rows) for rows in (table, moved))
    assert_close(second.predict_proba(moved), first.predict_proba(table), atol=1e-3)
    assert_close(second.log_evidence_, first.log_evidence_, atol=5e-3)
