"""What scikit-learn's tools, pandas and ArviZ expect of a classifier."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from scipy.special import expit

from logis import BayesianLogisticRegression, DataNotice

pytestmark = pytest.mark.filterwarnings("ignore::logis.DataNotice")


@pytest.fixture
def data(arrays):
    return pd.DataFrame(arrays[0], columns=list("abcd")), pd.Series(arrays[1])


@pytest.mark.parametrize("as_frame", [True, False])
def test_a_loaded_model_has_all_that_the_estimator_had(data, as_frame):
    X, y = data[0] if as_frame else data[0].to_numpy(), data[1].map({0: 1.0, 1: 2.0})
    model = BayesianLogisticRegression(formula="y ~ c + a" if as_frame else "y ~ V3 + V1").fit(X, y)
    model.save("model")
    loaded = BayesianLogisticRegression.load("model")
    assert_close(loaded.predict_proba(np.asarray(X)), model.predict_proba(X), rtol=0)
    assert (loaded.n_features_in_, loaded.classes_.dtype) == (4, float)
    assert (loaded.coef_[0] == 0).tolist() == [False, True, False, True]


def test_coef_has_an_entry_for_each_column(data):
    X, y = data
    padded = X.assign(id=X.index, one=1)[["id", "a", "one", "b", "c", "d"]]
    found = BayesianLogisticRegression().fit(padded, y)
    assert found.coef_names_.tolist() == list(padded)
    assert_close(found.coef_[0], np.insert(BayesianLogisticRegression().fit(X, y).coef_[0], [0, 1], 0))


def test_rows_and_columns_that_have_changed_places(data):
    X, y = data
    for inputs in (X.sort_values("a"), y), (X, y, (y + 1).sort_values()):
        with pytest.raises(ValueError, match="line up"):
            BayesianLogisticRegression().fit(*inputs)
    assert BayesianLogisticRegression().fit(X[100:], y[100:].reset_index(drop=True), (1,) * 300).reliable_
    numbered = X.set_axis(range(4), axis=1)
    model = BayesianLogisticRegression().fit(numbered, y)
    assert_close(model.predict_proba(numbered[[3, 1, 2, 0]]), model.predict_proba(numbered))


def test_scikit_learns_methods_never_give_nan(data):
    X, y = data
    model = BayesianLogisticRegression().fit(X.assign(d=np.where(X.d > 0, "up", "down")), y)
    with pytest.warns(DataNotice, match="'level'"):
        p = model.predict_proba(X.assign(d="level"))
    assert_close(expit(model.decision_function(X.assign(d="level"))), p[:, 1])
    assert_close(np.exp(model.predict_log_proba(X.assign(d="level"))), p)
    holed = X.assign(a=X.a.mask(X.index == 3), d="up")
    with pytest.raises(ValueError, match="'a' is missing"):
        model.predict(holed)
    assert np.flatnonzero(np.isnan(model.predict_posterior(holed)["p"])).tolist() == [3]


def test_masked_cells_are_missing(arrays):
    x, y = arrays
    masked = np.ma.masked_greater(x, 2)
    model = BayesianLogisticRegression(missing="drop")
    assert model.fit(masked, y).summary()["rows"] == (x <= 2).all(1).sum()
    with pytest.raises(ValueError, match="NaN"):
        BayesianLogisticRegression().fit(masked, y)


def test_merged_levels_and_separation_warn(data):
    X, y = data
    for column, cells in ("side", np.where(X.d > 0, "Left", np.where(X.c > 0, "left", "right"))), ("leak", y):
        with pytest.warns(DataNotice, match=column):
            BayesianLogisticRegression().fit(X.assign(**{column: cells}), y)


def test_awkward_names(data):
    X, y = data
    model = BayesianLogisticRegression().fit(X.set_axis(["y", "draw", "km/h", "km|h"], axis=1), y)
    assert_close(model.coef_, BayesianLogisticRegression().fit(X, y).coef_)
    assert list(model.to_arviz().posterior.data_vars) == ["(Intercept)", "y", "draw_", "km|h_", "km|h"]
    with pytest.raises(ValueError, match="has the outcome"):
        BayesianLogisticRegression().fit(X.assign(y=y), y)


def test_a_frames_declared_types_are_obeyed(data):
    X, y = data
    large = pd.Series(np.where(X.a > 0, 2**60 + 1, 2**60 + 2))
    table = pd.DataFrame(
        {"id": large, "size": pd.Categorical(np.where(X.b > 0, 9, 3), [9, 3]), "y": pd.Categorical(y, [1, 0])}
    )
    model = BayesianLogisticRegression(target="y", categorical=["id"]).fit(table)
    assert model.coef_names_.tolist() == [f"id[{2**60 + 2}]", "size[3]"]
    assert model.positive_ == 0
