"""Linear regression by drawing 10,000 lines from the prior and weighing each by its likelihood. It gives the exact
posterior and evidence in two dimensions, and nothing at all in twelve."""

from typing import NamedTuple

import numpy as np
from figures import new_figure, save
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

import logis

Array = NDArray[np.float64]
NOISE = 0.8
DIMENSIONS = range(1, 13)


class Findings(NamedTuple):
    draws: logis.WeightedDraws
    exact_mean: Array
    exact_log_evidence: float
    sizes: list[float]
    figure: Figure


def weigh_prior(design: Array, y: Array) -> logis.WeightedDraws:
    size = design.shape[1]
    prior, noise = logis.Normal(np.zeros(size), np.eye(size)), logis.Normal(y, NOISE**2 * np.eye(len(y)))
    return logis.importance_sample(lambda lines: prior.log_density(lines) + noise.log_density(lines @ design.T), prior)


def run() -> Findings:
    rng = np.random.default_rng(1)
    x = np.linspace(-1, 1, 12)
    design, y = np.column_stack([np.ones(12), x]), 0.3 + 0.9 * x + NOISE * rng.normal(size=12)
    draws = weigh_prior(design, y)
    covariance = np.linalg.inv(np.eye(2) + design.T @ design / NOISE**2)
    mean = covariance @ design.T @ y / NOISE**2
    log_evidence = float(logis.Normal(np.zeros(12), design @ design.T + NOISE**2 * np.eye(12)).log_density(y)[0])

    wide = rng.normal(size=(20, max(DIMENSIONS)))
    sizes = [
        weigh_prior(wide[:, :d], wide[:, :d] @ np.full(d, 0.5) + NOISE * rng.normal(size=20)).ess for d in DIMENSIONS
    ]

    figure = new_figure(10, 4)
    lines, collapse = figure.subplots(1, 2)
    ends = np.array([-1.5, 1.5])
    colours = np.column_stack(
        [np.tile([0, 0.45, 0.7], (len(draws.weights), 1)), 0.08 * draws.weights / draws.weights.max()]
    )
    lines.add_collection(
        LineCollection([np.column_stack([ends, a + b * ends]) for a, b in draws.points], colors=colours, linewidths=0.8)
    )
    grid = np.column_stack([np.ones(50), np.linspace(-1.5, 1.5, 50)])
    for side in (-2, 0, 2):
        lines.plot(
            grid[:, 1],
            grid @ mean + side * np.sqrt(((grid @ covariance) * grid).sum(1)),
            "k--" if side else "k",
            linewidth=1,
        )
    lines.scatter(x, y, color="#d55e00", zorder=3)
    lines.set(
        title=f"log evidence {draws.log_constant:.2f} ± {draws.log_constant_se:.2f}; exactly {log_evidence:.2f}",
        xlim=ends,
        ylim=(-2.5, 3),
    )
    collapse.semilogy(DIMENSIONS, sizes, marker="o")
    collapse.set(xlabel="coefficients", ylabel="effective sample size of 10,000 prior draws")
    return Findings(draws, mean, log_evidence, sizes, figure)


if __name__ == "__main__":
    save(run().figure)
