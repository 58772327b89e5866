"""Seeded tables of odd sizes, each with a trait that makes real data slow or hard."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def correlated(random: np.random.Generator, rows: int, columns: int) -> Array:
    x = random.standard_normal((rows, columns))
    x += 0.6 * random.standard_normal((rows, 1))
    return x


def dummies(random: np.random.Generator, rows: int, columns: int) -> Array:
    """Five categories whose levels follow Zipf's law."""
    blocks = []
    for part in np.array_split(np.arange(columns), 5):
        shares = 1 / np.arange(1, len(part) + 2)
        blocks.append(np.eye(len(part) + 1)[random.choice(len(part) + 1, rows, p=shares / shares.sum()), 1:])
    return np.hstack(blocks)


def outliers(random: np.random.Generator, rows: int, columns: int) -> Array:
    x = correlated(random, rows, columns)
    return np.where(random.random(x.shape) < 2e-4, 1000 * x, x)


class Input(NamedTuple):
    rows: int
    coefficients: int
    features: Callable[[np.random.Generator, int, int], Array] = correlated
    intercept: float = -0.5

    def make(self, seed: int = 0) -> tuple[Array, Array]:
        """Return the features, without a column of ones, and the outcomes."""
        random = np.random.default_rng(seed)
        x = self.features(random, self.rows, self.coefficients - 1)
        slopes = random.standard_normal(x.shape[1]) / np.sqrt(np.count_nonzero(x[0]) or 1)
        return x, (random.logistic(size=self.rows) < self.intercept + x @ slopes).astype(np.float64)


INPUTS = {
    "tiny": Input(101, 2),
    "short": Input(773, 11),
    "hard": Input(307, 83),
    "plain": Input(70_001, 37),
    "outliers": Input(20_021, 19, outliers),
    "rare": Input(300_007, 13, intercept=-7.5),
    "dummies": Input(30_011, 301, dummies),
    "flat": Input(151, 2000),
    "broad": Input(60_013, 2000),
    "long": Input(11_000_003, 7),
}

# Rows and coefficients. `tall` has the shape of UCI's Covertype, and `huge` that of HIGGS.
WORKLOADS = {"small": "1000x25", "medium": "50000x32", "tall": "581012x55", "wide": "100000x256", "huge": "11000000x29"}


def workload(name: str) -> tuple[Array, Array]:
    """Return the features and outcomes of an input, of a workload, or of ROWSxCOEFFICIENTS.

    The last two have correlated, standardised columns: a quarter are skewed, and a quarter are flags, some rare.
    """
    if name in INPUTS:
        return INPUTS[name].make()
    rows, coefficients = map(int, WORKLOADS.get(name, name).split("x"))
    random, columns, quarter = np.random.default_rng(0), coefficients - 1, (coefficients - 1) // 4
    x = random.standard_normal((rows, columns), dtype=np.float32)
    x += random.standard_normal((rows, 3), dtype=np.float32) @ random.normal(0, 0.5, (3, columns)).astype(np.float32)
    x /= x.std(0)
    x[:, :quarter] = np.exp(0.7 * x[:, :quarter])
    x[:, quarter : 2 * quarter] = x[:, quarter : 2 * quarter] > np.linspace(0, 2.3 if rows < 10_000 else 3.0, quarter)
    features = x.astype(np.float64)
    features = (features - features.mean(0)) / features.std(0)
    slopes = random.normal(0, 1.5 / np.sqrt(columns), coefficients)[1:]
    return features, (random.random(rows) < 1 / (1 + np.exp(0.7 - features @ slopes))).astype(np.float64)
