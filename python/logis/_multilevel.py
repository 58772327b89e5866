"""A multilevel model's hyperparameters and varying effects, as arrays."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logis import _core

Doubles = NDArray[np.float64]

_LABELS = ("grouping", "level", "effect")
_NUMBERS = ("mean", "sd", "lower", "upper")


def effect_columns(model: _core.Model, interval: float) -> dict[str, NDArray[Any]]:
    rows = model.group_effects(interval)
    return {
        name: np.array([row[k] for row in rows], dtype=object if name in _LABELS else float)
        for k, name in enumerate(_LABELS + _NUMBERS)
    }


def by_name(
    model: _core.Model, count: int, hyperparameters: Doubles, effects: Doubles
) -> tuple[dict[str, Doubles], dict[str, list[str]]]:
    """Return `count` draws of the hyperparameters and then of the effects, and each effect's levels."""
    names = [each["name"] for each in json.loads(model.json())["hyperparameters"]]
    draws = dict(zip(names, hyperparameters.reshape(count, len(names)).T, strict=True))
    places: dict[str, dict[str, int]] = {}
    for place, (grouping, level, effect, *_) in enumerate(model.group_effects(0.9)):
        places.setdefault(f"{effect} | {grouping}", {})[level] = place
    draws |= {name: effects.reshape(count, -1)[:, list(own.values())] for name, own in places.items()}
    return draws, {name: list(own) for name, own in places.items()}
