"""What a fit reports."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logis import _core


class Summary(dict[str, Any]):
    """The fields of `logis fit --json`. It prints as the command's table."""

    def __init__(self, model: _core.Model, odds_ratios: bool = False) -> None:
        super().__init__(json.loads(model.json()))
        self._text = model.text(odds_ratios)

    def __repr__(self) -> str:
        return self._text


@dataclass(frozen=True)
class Loo:
    """Leave-one-out cross-validation. The arrays have one value for each row used."""

    elpd: float
    se: float
    p_loo: float
    high_k_rows: list[int]
    """Positions in the training data whose estimate cannot be trusted."""
    pointwise: NDArray[np.float64] = field(repr=False)
    pareto_k: NDArray[np.float64] = field(repr=False)


def storable_names(names: list[str]) -> list[str]:
    """netCDF has no slash in a name, and ArviZ has its own `chain` and `draw`."""
    taken = dict.fromkeys(["chain", "draw"])
    for name in names:
        own = name.replace("/", "|")
        while own in taken or (own != name and own in names):
            own += "_"
        taken[own] = None
    return list(taken)[2:]


class Expectation(NamedTuple):
    """An estimate. Its Pareto k is that of the weights times the function."""

    mean: float
    se: float
    pareto_k: float
    reliable: bool


class Device(NamedTuple):
    name: str
    description: str
    usable: bool
    problem: str
    memory_bytes: int


def devices() -> list[Device]:
    """List the devices, and why any cannot be used."""
    return [Device(*device) for device in _core.devices()]


def release_gpu_memory() -> None:
    """Free the GPU memory and the pinned host memory that are kept to speed up later calls."""
    _core.release_gpu_memory()
