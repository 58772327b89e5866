"""The whole posterior beside scikit-learn's point estimate, by the faster of its solvers that converge."""

from functools import partial
from typing import Any

import numpy as np

import logis
from bench import common, inputs
from bench.speed.against_peers import compare, run_peer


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
        ratio = compare(report, name, ours, times, (0.5 if options.device == "cpu" else 10) if name == "tall" else None)
        if name in ("tall", "broad"):
            report.headlines[f"fit of {name}: scikit-learn's point estimate"] = ratio
