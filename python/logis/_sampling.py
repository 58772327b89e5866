"""Importance sampling for any target, with the smoothing and the diagnostics of a fit."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from logis import _core
from logis._results import Expectation

Points = NDArray[np.float64]
"""One row a point."""


def doubles(values: ArrayLike) -> NDArray[np.float64]:
    return np.ascontiguousarray(values, dtype=np.float64).ravel()


def _on_flat_points(function: Callable[[Points], ArrayLike], size: int) -> Callable[[Points], NDArray[np.float64]]:
    return lambda flat: doubles(function(flat.reshape(-1, size)))


class Distribution:
    """A proposal of your own: `draw(count, rng)` gives points, and `log_density(points)` is normalised."""

    def __init__(
        self,
        size: int,
        draw: Callable[[int, np.random.Generator], ArrayLike],
        log_density: Callable[[Points], ArrayLike],
    ) -> None:
        self._core = _core.Distribution(
            size,
            lambda count, seed: doubles(draw(count, np.random.default_rng(seed))),
            _on_flat_points(log_density, size),
        )

    def log_density(self, points: ArrayLike) -> NDArray[np.float64]:
        return self._core.log_density(doubles(points))


class Normal(Distribution):
    def __init__(self, mean: ArrayLike, covariance: ArrayLike) -> None:
        self._core = _core.Distribution.normal(doubles(mean).tolist(), doubles(covariance).tolist())


class StudentT(Distribution):
    def __init__(self, df: float, location: ArrayLike, scale_matrix: ArrayLike) -> None:
        self._core = _core.Distribution.student_t(df, doubles(location).tolist(), doubles(scale_matrix).tolist())


class Mixture(Distribution):
    def __init__(self, shares: ArrayLike, components: Sequence[Distribution]) -> None:
        self._core = _core.Distribution.mixture(doubles(shares).tolist(), [component._core for component in components])


class WeightedDraws:
    """`log_weights` are raw; `weights` are smoothed and sum to one. `log_constant` is of the target's integral."""

    def __init__(self, draws: _core.WeightedDraws) -> None:
        self._core = draws
        points, self.log_weights, self.weights = draws.arrays()
        self.points: Points = points.reshape(len(self.weights), -1)
        self.log_constant, self.log_constant_se = draws.log_constant, draws.log_constant_se
        self.ess, self.pareto_k, self.reliable, self.verdict = draws.ess, draws.pareto_k, draws.reliable, draws.verdict

    def expectation(self, function: Callable[[Points], ArrayLike]) -> Expectation:
        """Return the plain estimate if the target is normalised, else the self-normalised one."""
        return Expectation(*self._core.expectation(doubles(function(self.points))))

    def __repr__(self) -> str:
        return f"<{len(self.weights)} draws; {self.verdict}>"


def importance_sample(
    log_density: Callable[[Points], ArrayLike],
    proposal: Distribution,
    *,
    draws: int = 10_000,
    seed: int = 1,
    normalised: bool = False,
) -> WeightedDraws:
    """Weigh draws from the proposal by a target's log density, which takes all the points at once."""
    target = _on_flat_points(log_density, proposal._core.size)
    return WeightedDraws(_core.importance_sample(target, proposal._core, draws, seed, normalised))


def monte_carlo(target: Distribution, *, draws: int = 10_000, seed: int = 1) -> WeightedDraws:
    """Plain Monte Carlo: the case of equal weights."""
    return WeightedDraws(_core.monte_carlo(target._core, draws, seed))
