"""Simulation-based calibration: the rank of a coefficient drawn from the prior, in the posterior of data drawn from
it, must be uniform. Fits are grouped by the rung that answered, which is fair because that depends only on the data."""

import collections
import warnings
from typing import Any

import numpy as np
from scipy import special, stats

import logis
from bench import common

PRIORS = {"normal": stats.norm, "student-t": stats.t(4), "cauchy": stats.cauchy, "laplace": stats.laplace}

# method, rows, coefficients, prior scale. The second is skewed enough to need the refined proposal.
DESIGNS = [("is", 150, 3, 0.7), ("auto", 60, 8, 1.5), ("smc", 40, 6, 1.5), ("prior", 12, 2, 1.0)]


def ranks(prior: str, design: tuple[str, int, int, float], runs: int, device: str = "cpu") -> dict[str, Any]:
    """Return, for each rung, runs x 2 ranks: of one slope, and of the log-likelihood, which tests the joint."""
    method, rows, size, scale = design
    rng = np.random.default_rng([list(PRIORS).index(prior), rows])
    found = collections.defaultdict(list)
    for seed in range(runs):
        truth = scale * PRIORS[prior].rvs(size=size, random_state=rng)
        x = np.column_stack([np.ones(rows), rng.normal(size=(rows, size - 1)) + 0.5 * rng.normal(size=(rows, 1))])
        y = rng.random(rows) < special.expit(x @ truth)
        model = logis.BayesianLogisticRegression(
            prior=prior,
            prior_df=4 if prior == "student-t" else None,
            prior_scale=scale,
            intercept_scale=scale,
            prior_scaling="none",
            method=method,
            ess=1000,
            random_state=seed,
            device=device,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", logis.UnreliableFitWarning)
            warnings.simplefilter("ignore", logis.DataNotice)  # the prior often gives separated data
            summary = model.fit(x[:, 1:], y, trials=np.ones(rows)).summary()  # as counts, one class is allowed
        draws, weights = model.posterior_draws()
        likelihood = special.log_expit(np.vstack([truth, draws]) @ x.T * np.where(y, 1, -1)).sum(1)
        ties = rng.random() * (likelihood[1:] == likelihood[0])
        rung = f"{summary['method']}/{summary['proposal']}" if model.reliable_ else "unreliable"
        found[rung].append([weights @ (draws[:, 1] < truth[1]), weights @ ((likelihood[1:] < likelihood[0]) + ties)])
    return {rung: np.array(values) for rung, values in found.items()}


def uniformity(values: Any) -> float:
    """The lesser Kolmogorov-Smirnov p-value of the two columns."""
    return float(np.min([stats.kstest(column, "uniform").pvalue for column in values.T]))


def main() -> None:
    parser = common.parser(__doc__, list(PRIORS))
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    report = common.Report()
    for prior in options.names:
        for design in DESIGNS:
            for rung, values in sorted(ranks(prior, design, options.runs, options.device).items()):
                label = f"{prior}, --method {design[0]}, {rung}"
                if rung == "unreliable":
                    report.line(f"{label}: share of fits", len(values) / options.runs)
                else:
                    # About 50 tests in all, so this is a 2.5% level.
                    report.line(f"{label}: p-value", uniformity(values), 0.0005, note=f"{len(values)} fits")
    report.finish()


if __name__ == "__main__":
    main()
