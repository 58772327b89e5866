"""Are the reported Monte Carlo errors true? Over many seeds, the spread of each estimate against its error."""

import collections
from typing import Any

import numpy as np

import logis
from bench import common


def ratios(X: Any, y: Any, seeds: int, **parameters: Any) -> tuple[Any, float, dict[str, int]]:
    """Return spread / root-mean-square error for each mean and for the evidence, and which rungs answered."""
    fits = [
        logis.BayesianLogisticRegression(random_state=seed, **parameters).fit(X, y).summary() for seed in range(seeds)
    ]
    values = np.array([[c["mean"] for c in fit["coefficients"]] + [fit["log_evidence"]] for fit in fits])
    errors = np.array([[c["mcse"] for c in fit["coefficients"]] + [fit["log_evidence_se"]] for fit in fits])
    found = values.std(0, ddof=1) / np.sqrt((errors**2).mean(0))
    return found[:-1], found[-1], dict(collections.Counter(f"{fit['method']}/{fit['proposal']}" for fit in fits))


def main() -> None:
    parser = common.parser(__doc__, ["pima", "wells", "sonar", "musk"])
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--prior", default="normal")
    options = parser.parse_args()
    report = common.Report()
    for name in options.names:
        X, y = common.read(name)
        means, evidence, rungs = ratios(X, y, options.seeds, device=options.device, prior=options.prior)
        report.line(f"{name}: spread / error, least of the means", means.min(), 0.7, 1.4, str(rungs))
        report.line(f"{name}: spread / error, greatest of the means", means.max(), 0.7, 1.4)
        report.line(f"{name}: spread / error of the evidence", evidence, 0.7, 1.4)
    report.finish()


if __name__ == "__main__":
    main()
