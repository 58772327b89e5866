"""Two classes in the plane, with quadratic features. How sure are we that one point is more likely negative than
positive? Five ways to estimate that, each repeated at several sample sizes."""

from typing import NamedTuple

import numpy as np
from figures import new_figure, save
from matplotlib.figure import Figure
from numpy.typing import NDArray

import logis

Array = NDArray[np.float64]
SIZES = [30, 100, 300, 1000]
POINT = np.array([[0.45, 0.3]])
PRIOR_SD = 2.0


class Findings(NamedTuple):
    truth: float
    laplace: float
    means: dict[str, float]
    variances: dict[str, list[float]]
    figure: Figure


def features(points: Array) -> Array:
    return np.column_stack([points, points**2])


def run(repeats: int = 3000) -> Findings:
    rng = np.random.default_rng(3)
    points = rng.normal(size=(40, 2))
    y = rng.logistic(size=40) < 2.5 - 2 * (points**2).sum(1)
    signed = np.column_stack([np.ones(40), features(points)]) * np.where(y, 1, -1)[:, None]
    at = np.append(1, features(POINT))

    def fit(**options: object) -> logis.BayesianLogisticRegression:
        model = logis.BayesianLogisticRegression(prior_scaling="none", prior_scale=PRIOR_SD, intercept_scale=PRIOR_SD)
        fitted: logis.BayesianLogisticRegression = model.set_params(**options).fit(features(points), y)
        return fitted

    def log_posterior(theta: Array) -> Array:
        # The product overflows only where there is no weight.
        with np.errstate(over="ignore"):
            return np.asarray(-np.log((1 + np.exp(-signed @ theta.T)).prod(0)) - (theta**2).sum(1) / (2 * PRIOR_SD**2))

    model, approximation = fit(ess=400_000), fit(method="laplace", draws=400_000)
    truth = model.tail_probability(features(POINT), draws=2_000_000)[0].mean
    laplace = float(approximation.predict_posterior(features(POINT), below=0.5)["p_below"][0])
    draws, weights = model.posterior_draws()
    mode, covariance = (
        np.append(approximation.intercept_, approximation.coef_),
        np.cov(approximation.posterior_draws()[0].T),
    )
    proposals = {
        "Gaussian": logis.Normal(mode, covariance),
        "Student-t": logis.StudentT(5, mode, covariance),
        "prior": logis.Normal(np.zeros(5), PRIOR_SD**2 * np.eye(5)),
    }

    estimates: dict[str, list[Array]] = {name: [] for name in ["posterior draws", *proposals, "aimed"]}
    for size in SIZES:
        estimates["posterior draws"].append(rng.choice(draws @ at < 0, (repeats, size), p=weights).mean(1))
        for name, proposal in proposals.items():
            runs = (logis.importance_sample(log_posterior, proposal, draws=size, seed=seed) for seed in range(repeats))
            estimates[name].append(np.array([sample.expectation(lambda theta: theta @ at < 0).mean for sample in runs]))
        aimed = model.tail_probability(np.repeat(features(POINT), repeats, 0), draws=size)
        estimates["aimed"].append(np.array([found.mean for found in aimed]))
    variances = {name: [float(values.var()) for values in by_size] for name, by_size in estimates.items()}

    figure = new_figure(10, 4.2)
    plane, errors = figure.subplots(1, 2)
    grid = np.stack(np.meshgrid(*[np.linspace(-3, 3, 60)] * 2), -1)
    surface = fit().predict_proba(features(grid.reshape(-1, 2)))[:, 1].reshape(60, 60)
    figure.colorbar(
        plane.contourf(grid[..., 0], grid[..., 1], surface, np.linspace(0, 1, 11), cmap="RdBu_r", alpha=0.7),
        label="predictive probability",
    )
    plane.scatter(*points.T, c=np.where(y, "black", "white"), edgecolors="black")
    plane.scatter(*POINT.T, marker="*", s=220, color="gold", edgecolors="black")
    plane.set(title=f"At the star, P(probability < 1/2) = {truth:.2g}", xlim=(-3, 3), ylim=(-3, 3))
    for name, values in variances.items():
        errors.loglog(SIZES, values, marker="o", label=name)
    errors.axhline(
        (laplace - truth) ** 2, color="grey", linestyle="--", label=f"squared bias of Laplace, which says {laplace:.2g}"
    )
    errors.set(xlabel="draws", ylabel=f"variance of {repeats} estimates")
    errors.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3)
    means = {name: float(by_size[-1].mean()) for name, by_size in estimates.items() if name != "prior"}
    return Findings(truth, laplace, means, variances, figure)


if __name__ == "__main__":
    save(run().figure)
