"""The evidence chooses a polynomial's degree and its prior's scale, with no held-out data. The truth is a cubic."""

import numpy as np
from figures import new_figure, save
from matplotlib.figure import Figure
from numpy.typing import NDArray

import logis

DEGREES = range(1, 8)
SCALES = [0.1, 0.3, 1, 3, 10]


def run() -> NDArray[np.float64]:
    """Return the log evidence: degrees x scales."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (400, 1))
    y = rng.logistic(size=400) < x[:, 0] ** 3 - 2 * x[:, 0] + 0.5 * x[:, 0] ** 2 - 0.5

    def evidence(degree: int, scale: float) -> float:
        return (
            logis.BayesianLogisticRegression(formula=f"y ~ poly(V1, {degree})", prior_scale=scale)
            .fit(x, y)
            .log_evidence_
        )

    return np.array([[evidence(degree, scale) for scale in SCALES] for degree in DEGREES])


def draw(evidence: NDArray[np.float64]) -> Figure:
    figure = new_figure(6.5, 4)
    axes = figure.subplots()
    axes.plot(DEGREES, evidence - evidence.max(), marker="o", label=[str(scale) for scale in SCALES])
    axes.set(xlabel="degree", ylabel="log Bayes factor against the best")
    axes.legend(title="prior scale")
    return figure


if __name__ == "__main__":
    save(draw(run()))
