"""What an estimator knows of its X and y beyond the model. It is saved in the model file."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logis import _core, _labels
from logis._tables import default_names

_SECTION = "python"


@dataclass(frozen=True)
class Inputs:
    width: int
    names: list[str] | None
    """None for an array."""
    by_name: bool
    """Whether X was taken as a table."""
    roles: list[str]
    """The columns of X that are its outcome, trials, weights or offset."""
    labels: list[Any]
    label_type: str
    positive_index: int

    @property
    def classes(self) -> NDArray[Any]:
        return np.array(self.labels, dtype=self.label_type)

    @property
    def columns(self) -> list[str]:
        return default_names(self.width) if self.names is None else self.names

    def save_in(self, model: _core.Model) -> _core.Model:
        return model.with_extra(_SECTION, json.dumps(asdict(self), default=str))


def describe(
    model: _core.Model, outcome: _labels.Outcome | None, width: int, names: list[str] | None, by_name: bool
) -> Inputs:
    summary = json.loads(model.json())
    classes, positive = outcome[:2] if outcome else _labels.from_text(summary["positive"], summary["negative"])
    return Inputs(width, names, by_name, model.role_columns(), classes.tolist(), classes.dtype.str, positive)


def load_from(model: _core.Model) -> Inputs:
    """A model from another interface takes its own columns."""
    if saved := model.extra(_SECTION):
        return Inputs(**json.loads(saved))
    names = [name for name in model.columns() if name != model.offset_column()]
    return describe(model, None, len(names), names, by_name=True)


def aligned_coefficients(inputs: Inputs, means: dict[str, float], used: list[str]) -> dict[str, float]:
    """If each column that is used has one coefficient, give every column of X one, in X's order."""
    features = [name for name in inputs.columns if name not in inputs.roles]
    if not set(used) - set(inputs.roles) <= means.keys() <= {*features, *(f"{name}[missing]" for name in used)}:
        return means
    return {name: means.get(name, 0.0) for name in features}
