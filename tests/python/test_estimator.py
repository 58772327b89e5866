import multiprocessing
import os
import pickle
import signal
import sys
import threading

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import BUILD, ROOT, assert_close, assert_same_posterior, columns, fit, need_gpu, run
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import logis
from logis import BayesianLogisticRegression as Classifier

pytestmark = pytest.mark.filterwarnings("ignore::logis.DataNotice")

MONTE_CARLO = (
    "It wants seven digits from 15 weighted rows and from their 27 repeats, with 30 columns. Those are sampled in "
    "spaces of different sizes, so they agree only to Monte Carlo error. The C++ tests check weights exactly."
)


@parametrize_with_checks(
    [Classifier()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": MONTE_CARLO for kind in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pipeline_grid_search_and_joblib(arrays):
    x, y = arrays
    pipeline = make_pipeline(StandardScaler(), Classifier())
    search = GridSearchCV(
        pipeline, {"bayesianlogisticregression__prior_scale": [0.01, 2.5]}, scoring="neg_log_loss", cv=3, n_jobs=2
    ).fit(x, y)
    assert list(search.best_params_.values()) == [2.5]
    joblib.dump(search.best_estimator_, "pipeline")
    assert_close(joblib.load("pipeline").predict_proba(x), search.predict_proba(x), rtol=0)


def test_every_kind_of_host_input_gives_one_model(arrays):
    x, y = arrays
    x = np.maximum(x, 0).astype(np.float32)
    expected = Classifier().fit(x, y).predict_proba(x)
    kinds = [
        np.asfortranarray(x, float),
        x.tolist(),
        x[::-1].copy()[::-1],
        sparse.csc_matrix(x),
        sparse.coo_array(x),
        pd.DataFrame(x),
        pl.DataFrame(x),
        x.astype(">f8"),
    ]
    for X in kinds:
        assert_close(Classifier().fit(X, y).predict_proba(X), expected, rtol=1e-12)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_gives_the_command_lines_model_and_files_pass_both_ways(frame, model, library):
    data = (
        frame.astype({"joined": "datetime64[ns]", "city": "category"}) if library == "pandas" else pl.from_pandas(frame)
    )
    expected = pd.to_numeric(pd.Series(columns(run("predict", model, "clean.csv").stdout)["p"]))
    with pytest.warns(logis.DataNotice, match="left out"):
        fitted = Classifier().fit(data[list(data.columns[:-1])], data["bought"])
    assert_same_posterior(fitted.summary(), fit("clean.csv", "--target", "bought"))
    fitted.save("saved")
    assert run("predict", "saved", "clean.csv").stdout == run("predict", model, "clean.csv").stdout

    for classifier in (
        fitted,
        Classifier.load(model),
        Classifier(target="bought").fit(data),
        pickle.loads(pickle.dumps(fitted)),
    ):
        assert classifier.classes_.tolist() == ["no", "yes"]
        with pytest.warns(logis.DataNotice, match="2 rows got no score"):
            p = classifier.predict_posterior(data[list(data.columns[::-1])])["p"]
        assert_close(p[expected.notna()], expected.dropna(), rtol=1e-8)
        assert np.isnan(p[5])
    with pytest.raises(ValueError, match="got no score"):
        fitted.predict(data)


def test_a_loaded_model_scores_an_array_as_it_does_a_frame(arrays):
    x, y = arrays
    Classifier().fit(x, y).save("model")
    loaded = Classifier.load("model")
    expected = loaded.predict_proba(pd.DataFrame(x, columns=["V1", "V2", "V3", "V4"]).iloc[:, ::-1])
    assert_close(loaded.predict_proba(x), expected, rtol=1e-9)
    x[3, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        loaded.predict_proba(x)


def test_options_reach_the_library(frame, model):
    formula = "bought ~ poly(age, 2) + city*member + income"
    fitted = Classifier(
        formula=formula,
        missing="indicator",
        reference={"city": "Oslo, NO"},
        prior="student-t",
        prior_df=3,
        coefficient_prior={"member": (1, 0.5)},
        draws=2000,
        random_state=7,
    ).fit(frame)
    flags = (
        "--formula",
        formula,
        "--missing",
        "indicator",
        "--reference",
        "city=Oslo, NO",
        "--prior",
        "student-t",
        "--prior-df",
        3,
    )
    assert_same_posterior(
        fitted.summary(), fit("clean.csv", *flags, "--coefficient-prior", "member=1,0.5", "--draws", 2000, "--seed", 7)
    )
    assert fitted.coef_.shape == (1, len(fitted.coef_names_))
    with pytest.raises(ValueError, match="`prior_scale` must be"):
        Classifier(prior_scale=-1).fit(frame[["age"]], frame.bought)


def test_the_positive_class_trials_weights_and_offsets(arrays):
    x, y = arrays
    plain, flipped = Classifier().fit(x, y), Classifier(positive="a").fit(x, np.where(y, "b", "a"))
    assert_close(flipped.coef_, -plain.coef_, atol=1e-3)
    assert_close(flipped.predict_proba(x), plain.predict_proba(x), atol=1e-3)
    twice = Classifier().fit(np.vstack([x, x]), np.r_[y, y])
    for X in x, pd.DataFrame(x).add_prefix("x"):
        assert_close(Classifier().fit(X, y, np.full(400, 2)).coef_, twice.coef_, atol=1e-4)
        assert_close(Classifier().fit(X, 2 * y, trials=np.full(400, 2)).coef_, twice.coef_, atol=1e-4)
        shifted = Classifier().fit(X, y, offset=np.full(400, 0.5))
        assert_close(shifted.predict_proba(X, offset=np.full(400, 0.5)), plain.predict_proba(x), atol=3e-3)
        with pytest.raises(ValueError, match="offset"):
            shifted.predict(X)


def test_intervals_loo_and_arviz(arrays):
    x, y = arrays
    fitted = Classifier().fit(x, y)
    draws, weights = fitted.posterior_draws()
    probabilities = 1 / (1 + np.exp(-draws[:, :1] - draws[:, 1:] @ x[:5].T))
    expected = np.quantile(probabilities, [0.1, 0.9], axis=0, weights=weights, method="inverted_cdf").T
    assert_close(fitted.predict_interval(x[:5], 0.8), expected, rtol=1e-3)
    assert_close(fitted.to_arviz().posterior["V2"].mean(), fitted.coef_[0, 1], atol=0.01)

    assert x[7].tobytes() not in pickle.dumps(fitted)
    with pytest.raises(ValueError, match="no training rows"):
        pickle.loads(pickle.dumps(fitted)).loo()
    loo = fitted.loo()
    assert_close([loo.pointwise.sum(), loo.p_loo], [loo.elpd, 5], atol=0.7)
    assert pickle.loads(pickle.dumps(fitted)).loo().elpd == loo.elpd
    fitted.fit(x, y)
    x[:50] = 0
    with pytest.raises(ValueError, match="have changed"):
        fitted.loo()


def test_an_unreliable_fit_warns(arrays):
    with pytest.warns(logis.UnreliableFitWarning, match='`method="auto"`'):
        assert Classifier(method="prior", draws=300).fit(*arrays).reliable_ is False


def test_ctrl_c_from_another_thread_stops_a_fit():
    """The timer could not run if the fit held the GIL."""
    x = np.random.default_rng(0).normal(size=(20_000, 101))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    classifier = Classifier(method="smc", ess=100_000)
    with pytest.raises(KeyboardInterrupt):
        classifier.fit(x[:, 1:], x[:, 0] > 0)
    assert not hasattr(classifier, "coef_")


def evidence_on_two_threads(arrays):
    return Classifier(threads=2, draws=100_000, device="cpu").fit(*arrays).log_evidence_


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit_after_its_parent(arrays):
    expected = evidence_on_two_threads(arrays)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(evidence_on_two_threads, [arrays]).get(60) == expected


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_gpu_input_gives_gpu_output(arrays, library):
    need_gpu(logis.devices()[1].problem)
    xp = pytest.importorskip(library)
    x, y = arrays[0].astype(np.float32), arrays[1]
    X, labels = (xp.asarray(a, device="cuda") if library == "torch" else xp.asarray(a) for a in (x, y))
    fitted = Classifier().fit(X, labels, np.ones(400))
    probabilities = fitted.predict_proba(X)
    assert type(probabilities) is type(X)
    assert probabilities.__dlpack_device__() == X.__dlpack_device__()
    assert_close(probabilities.tolist(), Classifier(device="cpu").fit(x, y).predict_proba(x), atol=1e-3)
    assert fitted.predict(X).tolist() == fitted.predict(x).tolist()


def test_gpu_input_on_the_emulated_gpu():
    if not (BUILD / "python-emulated").exists():
        pytest.skip("no CUDA toolkit, so no emulated GPU")
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python-emulated")}
    assert run(ROOT / "tests/emulator/gpu_arrays.py", program=sys.executable, env=environment).stdout == "agree\n"
