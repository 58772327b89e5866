"""What an earlier release saved."""

import json
import pickle

import pandas as pd
import pytest
from helpers import ROOT, assert_close

from logis import BayesianLogisticRegression

RELEASED = ROOT / "tests/released"
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def test_a_pickle_of_format_1_predicts_as_it_did_and_fits_again():
    model, rows, expected = pickle.loads((RELEASED / "format-1.pickle").read_bytes())
    rows = pd.DataFrame(rows)
    assert_close(model.predict_proba(rows)[:, 1], expected, rtol=1e-7)
    assert model.get_params() == BayesianLogisticRegression(prior="cauchy", draws=300, precision="double").get_params()
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.fit(rows, ["no", "yes"] * (len(rows) // 2)).summary()["rows"] == len(rows)


@pytest.mark.parametrize("format", [1, 2])
def test_a_file_that_is_saved_again_loses_nothing(format):
    old = BayesianLogisticRegression.load(RELEASED / f"format-{format}.logis")
    old.save("again.logis")
    new = BayesianLogisticRegression.load("again.logis")
    assert json.dumps(new.summary()) == json.dumps(old.summary())
    for found, expected in zip(new.posterior_draws(), old.posterior_draws(), strict=True):
        assert_close(found, expected, rtol=0)
    assert_close(new.loo().pointwise, old.loo().pointwise, rtol=0)
