"""The whole posterior beside scikit-learn's point estimate, by the faster of its solvers that converge."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

import logis
from bench import common, inputs
from bench.speed.against_peers import compare, run_peer

FIT_TARGETS = {"tall": 4, "long": 4, "plain": 1, "rare": 1, "outliers": 1, "dummies": 1}
SCORED_ROWS = 1_000_000


def fit_and_leave_out(model: Any, x: Any, y: Any) -> None:
    model.fit(x, y).loo()


def run_after_fit(options: Any, report: common.Report) -> None:
    """p and sd beside `predict_proba`, and LOO beside the fit, on tables with many rows for each coefficient."""
    for name in common.chosen(
        ["medium", "tall", "plain", "outliers", "rare", "long", "64001x64", "250007x21"], options
    ):
        x, y = inputs.workload(name)
        model = logis.BayesianLogisticRegression(device=options.device)
        fitting = common.seconds(partial(model.fit, x, y))
        rows = np.resize(x, (SCORED_ROWS, x.shape[1]))
        ours = common.seconds(partial(model.predict_posterior, rows))
        theirs = common.seconds(partial(LogisticRegression().fit(x[:100_000], y[:100_000]).predict_proba, rows))
        report.line(
            f"{name}: p and sd / predict_proba", ours / theirs, high=1.5, note=f"{ours:.3g} s and {theirs:.3g} s"
        )
        with_loo = common.seconds(partial(fit_and_leave_out, model, x, y)) - fitting  # `loo` fits again
        report.line(
            f"{name}: fit with LOO / fit", with_loo / fitting, high=2, note=f"{with_loo:.3g} s and {fitting:.3g} s"
        )


def run(options: Any, report: common.Report) -> None:
    for name in common.chosen(["tall", *inputs.INPUTS], options):
        x, y = inputs.workload(name)
        model = logis.BayesianLogisticRegression(prior_scaling="none", device=options.device)
        ours = common.seconds(partial(model.fit, x, y))
        # scikit-learn has no prior on the intercept.
        laplace = logis.BayesianLogisticRegression(prior_scaling="none", intercept_scale=1e3, method="laplace")
        mode, sd = np.array([(c["mean"], c["sd"]) for c in laplace.fit(x, y).summary()["coefficients"]]).T
        common.require_reliable(name, model)
        means = np.append(model.intercept_, model.coef_)
        common.require(f"{name}: distance of the means from the mode", np.median(np.abs(means - mode) / sd), 1)
        times = {}
        for solver in ["lbfgs", "newton-cholesky"] if x.shape[1] < 1000 else ["lbfgs"]:
            seconds, (found, *_) = run_peer(solver, name, 0, options)
            if np.sqrt(np.mean(((found - mode) / sd) ** 2)) < 0.25:
                times[solver] = seconds
        if not times:
            print(f"{name}: scikit-learn stops short of the mode; logis {ours:.3g} s")
            continue
        ratio = compare(report, name, ours, times, (FIT_TARGETS if options.device == "cpu" else {"tall": 10}).get(name))
        if name in ("tall", "broad"):
            report.headlines[f"fit of {name}: scikit-learn's point estimate"] = ratio
