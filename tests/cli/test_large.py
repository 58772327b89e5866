"""Tables in several files, and tables larger than --memory."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, assert_same_posterior, fit, run


def test_a_folder_or_a_list_of_files_is_one_table(frame, model):
    Path("parts/deeper").mkdir(parents=True)
    Path("parts/_SUCCESS").touch()
    frame[:100].to_parquet("parts/deeper/part.2.parquet", index=False)
    frame[:0].to_parquet("parts/deeper/part.9.parquet", index=False)
    frame[100:200][frame.columns[::-1]].to_parquet("parts/deeper/part.10.parquet", index=False)
    frame[200:].to_parquet("parts/last.parquet", index=False)
    frame[:150].to_csv("a.csv", index=False)
    frame[150:].to_csv("b.csv.gz", index=False, sep=";")
    for paths in ["parts"], ["a.csv", "b.csv.gz"]:
        assert_same_posterior(fit(*paths, "--target", "bought"), fit("clean.csv", "--target", "bought"))
        assert (
            run("predict", model, *paths, "--keep", "id").stdout
            == run("predict", model, "clean.csv", "--keep", "id").stdout
        )

    frame[150:].rename(columns={"age": "Age"}).to_csv("b.csv", index=False)
    assert "b.csv: there is no column 'age'" in run("fit", "a.csv", "b.csv", "--target", "bought", status=2).stderr
    assert "is an input" in run("predict", model, "parts", "-o", "parts/last.parquet", status=2).stderr


def test_only_too_many_rows_are_a_reason_to_stream():
    rng = np.random.default_rng(0)
    pd.DataFrame({"level": [f"k{k}" for k in rng.integers(60, size=200_000)], "y": rng.random(200_000) < 0.5}).to_csv(
        "data.csv", index=False
    )
    flags = ("data.csv", "--target", "y", "--memory", "12MiB")
    assert "encoding 200000 rows" in run("fit", *flags, "--method", "laplace", "--draws", 100).stderr
    assert "streamed" not in run("fit", *flags, "--draws", 10**8, status=2).stderr


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_rows_beyond_the_memory_limit_are_streamed_to_the_same_fit(name):
    rng = np.random.default_rng(0)
    rows = 300_000
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=["a", "b", "c"])
    table["code"] = np.where(np.arange(rows) < 250_000, rng.choice(["007", "8"], rows), "x9")
    table["row_id"] = np.arange(rows)
    table["y"] = table.a + rng.logistic(size=rows) > 0
    table.loc[::1000, "b"] = np.nan
    table.to_csv(name, index=False) if name.endswith("csv") else table.to_parquet(name)
    flags = ("--formula", "y ~ . - c + spline(c, 3)", "--method", "is", "--draws", 512)
    expected = fit(name, *flags, "-o", "whole")
    assert "streamed" in run("fit", name, *flags, "--memory", "8MiB", "-o", "streamed").stderr
    found = fit(name, *flags, "--memory", "8MiB", "--threads", 3)
    assert found["notices"] == expected["notices"]
    assert_close(found["log_evidence"], expected["log_evidence"], atol=0.01, rtol=0)
    for ours, theirs in zip(found["coefficients"], expected["coefficients"], strict=True):
        assert ours["name"] == theirs["name"]
        assert_close([ours["mean"], ours["sd"]], [theirs["mean"], theirs["sd"]], atol=0.01 * theirs["sd"])
    run("compare", "whole", "streamed")
