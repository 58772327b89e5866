"""On a real cluster of worker processes, on loopback."""

import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import assert_close

import logis
import logis.dask

pytestmark = pytest.mark.filterwarnings("ignore::logis.DataNotice")

FIXED = {"method": "is", "draws": 2000}


@pytest.fixture(scope="module")
def client():
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "processes": True,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**settings) as cluster, Client(cluster) as connected:
        yield connected


def assert_same_fit(found, expected):
    assert list(found.coef_names_) == list(expected.coef_names_)
    for ours, theirs in zip(found.summary()["coefficients"], expected.summary()["coefficients"], strict=True):
        assert_close([ours["mean"], ours["sd"]], [theirs["mean"], theirs["sd"]], atol=0.01 * theirs["sd"])
    assert_close(found.log_evidence_, expected.log_evidence_, atol=0.01, rtol=0)


@pytest.mark.usefixtures("client")
def test_an_array_fits_as_in_memory_and_predicts_lazily(arrays):
    x, y = arrays
    weights, X = np.arange(400) % 3, da.from_array(x, ((30,) * 12 + (0, 40), 2))
    expected = logis.BayesianLogisticRegression(**FIXED).fit(x, y, weights)
    fitted = logis.dask.BayesianLogisticRegression(**FIXED).fit(X, da.from_array(y, 77), weights)
    assert_same_fit(fitted, expected)
    assert_close(fitted.loo().elpd, expected.loo().elpd, atol=0.01)
    for method in "predict_proba", "predict_interval", "predict":
        lazy = getattr(fitted, method)(X)
        assert lazy.numblocks[0] >= 13
        assert_close(lazy.compute(), getattr(expected, method)(x), atol=1e-3)
        assert_close(getattr(fitted, method)(x), lazy.compute())


@pytest.mark.usefixtures("client")
def test_levels_and_classes_come_from_all_partitions(frame):
    frame = frame.astype({"joined": "datetime64[ns]"}).sort_values(["bought", "city"], ignore_index=True)
    table = dd.from_pandas(frame, npartitions=12)
    table = table.map_partitions(lambda part: part.drop(range(50, 75), errors="ignore"))  # which empties one
    frame = frame.drop(range(50, 75))
    expected = logis.BayesianLogisticRegression(target="bought", **FIXED).fit(frame)
    fitted = logis.dask.BayesianLogisticRegression(**FIXED).fit(table.drop(columns="bought"), table.bought)
    assert_same_fit(fitted, expected)
    assert fitted.classes_.tolist() == ["no", "yes"]
    complete = table[table.income.notnull()]
    assert fitted.predict(complete).compute().tolist() == expected.predict(frame.dropna(subset="income")).tolist()
    with pytest.raises(ValueError, match="did you mean 'age'"):
        logis.dask.BayesianLogisticRegression(formula="bought ~ agee").fit(table)
    with pytest.raises(ValueError, match="weights are given twice"):
        logis.dask.BayesianLogisticRegression(target="bought", weights="age").fit(table, sample_weight=table.income)


@pytest.mark.usefixtures("client")
def test_smc_and_a_heavy_tailed_prior_agree_within_their_errors(arrays):
    x, y = arrays
    options = {"method": "smc", "prior": "cauchy", "ess": 500}
    expected = logis.BayesianLogisticRegression(**options).fit(x, y).summary()
    found = logis.dask.BayesianLogisticRegression(**options).fit(da.from_array(x, (200, 4)), y).summary()
    assert abs(found["log_evidence"] - expected["log_evidence"]) < 4 * expected["log_evidence_se"]
    assert all(
        abs(a["mean"] - b["mean"]) < 4 * b["mcse"]
        for a, b in zip(found["coefficients"], expected["coefficients"], strict=True)
    )


def test_killing_a_worker_in_mid_fit_gives_the_same_answer(client, arrays, monkeypatch):
    x, y = arrays
    X = da.from_array(x, (50, 4))
    expected = logis.dask.BayesianLogisticRegression(**FIXED).fit(X, y)
    gather, rounds, killed = client.gather, [], []

    def gather_after_a_death(futures, **options):
        if options:  # Dask's own call, for the outcome's values.
            return gather(futures, **options)
        rounds.append(futures)
        if len(rounds) in (5, 11):
            holders = {key: where for key, where in client.who_has().items() if "Partition" in str(key) and where}
            address = next(iter(holders.values()))[0]
            killed.append(client.run(os.getpid, workers=[address])[address])
            os.kill(killed[-1], signal.SIGKILL)
        return gather(futures)

    monkeypatch.setattr(client, "gather", gather_after_a_death)
    fitted = logis.dask.BayesianLogisticRegression(**FIXED).fit(X, y)
    assert len(set(killed)) == 2
    assert (fitted.coef_.tolist(), fitted.log_evidence_) == (expected.coef_.tolist(), expected.log_evidence_)


def test_parquet_partitions_pair_up_and_pick_the_class_that_pandas_does(client, frame):
    table = frame.dropna()[["age", "income", "member"]].assign(label=frame.bought.replace("yes", "Yes"), shift=0.2)
    dd.from_pandas(table, npartitions=9).to_parquet("folder")
    lazy, names = dd.read_parquet(os.path.abspath("folder")), ["age", "income", "member"]
    model = logis.dask.BayesianLogisticRegression(**FIXED).fit(lazy[names], lazy.label, offset=lazy["shift"])
    local = logis.BayesianLogisticRegression(**FIXED).fit(table[names], table.label, offset=table["shift"])
    assert model.positive_ == local.positive_
    found = model.predict_proba(lazy[names], offset=lazy["shift"]).compute()
    assert_close(found, local.predict_proba(table[names], offset=table["shift"]), atol=1e-3)
    model.fit(lazy[names], lazy.label)
    assert_close(model.score(lazy[names], lazy.label), model.score(table[names], table.label))


def test_a_multilevel_fit_takes_levels_that_span_partitions(client):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=600), "g": random.integers(0, 80, 600)})
    table["y"] = (random.logistic(size=600) < table.x + table.g % 3 - 1).astype(int)
    local = logis.BayesianLogisticRegression(formula="y ~ x + (1 | g)").fit(table)
    model = logis.dask.BayesianLogisticRegression(formula="y ~ x + (1 | g)").fit(dd.from_pandas(table, npartitions=4))
    assert_close(list(model.hyperparameters_.values()), list(local.hyperparameters_.values()), rtol=1e-3)
    lazy = dd.from_pandas(table, npartitions=3)
    found = model.predict_posterior(lazy, new_levels="g")["p"].compute()
    assert_close(found, local.predict_posterior(table, new_levels="g")["p"], atol=1e-3)


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_workers_thin_their_rows_and_keep_them(client, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400_003, 20))
    y = rng.random(len(x)) < 1 / (1 + np.exp(-x[:, 0]))
    fit_parts, sizes = logis._core.fit_parts, []

    def counting(names, ask, options):
        def counted(request):
            replies = list(ask(request))
            sizes.extend(map(len, replies))
            return replies

        return fit_parts(names, counted, options)

    monkeypatch.setattr(logis._core, "fit_parts", counting)
    found = logis.dask.BayesianLogisticRegression().fit(da.from_array(x, (200_000, -1)), da.from_array(y, 200_000))
    assert_close(found.log_evidence_, logis.BayesianLogisticRegression().fit(x, y).log_evidence_, atol=0.002)
    assert max(sizes) < x.nbytes / 100
