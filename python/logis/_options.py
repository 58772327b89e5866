"""An estimator's parameters as the library's options."""

import numbers
from collections.abc import Mapping
from typing import Any

from sklearn.utils import check_random_state

from logis import _core

COMPUTE = ("device", "precision", "kernel", "threads", "memory", "decimal", "date_order")
"""Those that prediction uses too."""

FOR_TABLES = (
    *("target", "formula", "features", "drop", "categorical", "reference", "pool_below", "letter_case", "missing"),
    *("trials", "weights", "offset"),
)
"""Setting one of these makes a table of an array."""


def options_of(parameters: Mapping[str, Any]) -> _core.Options:
    options = _core.Options()
    for name, value in parameters.items():
        for text in _texts(name, value):
            options.set(name, text)
    return options


def seed_of(random_state: Any) -> int:
    """None is the command line's fixed default, so that a fit repeats."""
    if random_state is None:
        return 1
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    if hasattr(random_state, "integers"):
        return int(random_state.integers(2**63))
    return int(check_random_state(random_state).randint(2**31))


def _texts(name: str, value: Any) -> list[str]:
    if value is None:
        return []
    if name == "coefficient_prior":
        return [f"{key}={location},{scale}" for key, (location, scale) in value.items()]
    if name == "reference":
        return [f"{column}={level}" for column, level in value.items()]
    if name in ("features", "drop", "categorical") and not isinstance(value, str):
        return [str(column) for column in value]
    if name in ("no_intercept", "loo"):
        return ["true" if value else "false"]
    return [str(value)]
