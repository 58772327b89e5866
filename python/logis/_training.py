"""One call of `fit`: its data, routed to the library as arrays or as a table."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.class_weight import compute_class_weight

from logis import _arrays, _core, _labels, _options
from logis._tables import Columns, Labelled, is_frame, require_aligned


def target_name(parameters: dict[str, Any], y: Any, columns: Collection[str]) -> str:
    """If y is given apart and nothing names it, it gets a name that no column has."""
    if named := parameters["target"] or _core.formula_target(parameters["formula"] or ""):
        return str(named)
    of_series = getattr(y, "name", None)
    name = of_series if isinstance(of_series, str) and of_series else "y"
    while y is not None and name in columns:
        name = f"({name})"
    return name


def role_columns(vectors: dict[str, Any], parameters: dict[str, Any]) -> dict[str, str]:
    """Name a column for each of the trials, weights and offset that `fit` was given."""
    given = [role for role, values in vectors.items() if values is not None]
    for role in given:
        if parameters[role] is not None:
            raise ValueError(f"the {role} are given twice: as a column's name, and to fit")
    return {role: f"({role})" for role in given}


def needed_columns(names: list[str], options: _core.Options) -> dict[str, _core.ColumnNeed]:
    needs = zip(names, options.column_needs(names), strict=True)
    return {name: need for name, need in needs if need != _core.ColumnNeed.none}


def _with_class_weights(class_weight: Any, y: Any, weights: Any) -> Any:
    if _arrays.gpu_of(y) is not None:
        raise ValueError("class_weight needs y on the host; multiply sample_weight by it instead")
    classes, codes = np.unique(labels := np.ravel(y), return_inverse=True)
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, dtype=float)
    if class_weight == "balanced":
        return weights * (weights.sum() / len(classes) / np.bincount(codes, weights))[codes]
    return weights * compute_class_weight(class_weight, classes=classes, y=labels)[codes]


class Training:
    def __init__(self, X: Any, y: Any, weights: Any, trials: Any, offset: Any, parameters: dict[str, Any]) -> None:
        require_aligned(X=X, y=y, sample_weight=weights, trials=trials, offset=offset)
        self.X = X if is_frame(X) else _arrays.as_matrix(X, for_fit=True)
        self.as_table = is_frame(X) or any(parameters[name] is not None for name in _options.FOR_TABLES)
        self._vectors = {"trials": trials, "weights": weights, "offset": offset}
        self._parameters = parameters = dict(parameters)
        class_weight = parameters.pop("class_weight")
        self._y = y

        names = Columns(X).names if is_frame(X) else []
        self._target = target_name(parameters, y, names)
        usual_name = target_name(parameters, y, ())
        if self._target != usual_name and np.array_equal(np.asarray(X[usual_name]), np.asarray(y)):
            raise ValueError(
                f"X has the outcome in its column {usual_name!r}; drop that, or leave y out and set target"
            )
        if y is None and not (self.as_table and (parameters["target"] or parameters["formula"])):
            raise ValueError("fit requires y to be passed, but the target y is None")
        counts = trials is not None or parameters["trials"] is not None
        self.outcome = None if y is None or counts else _labels.encode(y, parameters["positive"])
        if class_weight is not None:
            if counts or parameters["weights"] or parameters["survey_weights"] or (y is None and not is_frame(X)):
                raise ValueError("class_weight needs one label a row in y, and any other weights as sample_weight")
            self._vectors["weights"] = _with_class_weights(class_weight, X[self._target] if y is None else y, weights)

    def fit(self, loo: bool = False) -> _core.Model:
        options = _options.options_of(self._parameters | {"loo": loo})
        rows = self.rows(options)
        if isinstance(rows, _core.Table):
            return _core.fit_table(rows, options)
        return _core.fit_arrays(rows, [self._target, *(self.outcome.labels if self.outcome else ("1", "0"))], options)

    def rows(self, options: _core.Options | None = None) -> _core.Table | _core.Arrays:
        """For a table, this also tells the options which column has which role."""
        options = options or _options.options_of(self._parameters)
        X = self.X
        if issparse(X):
            options.require_memory(X.shape[0] * X.shape[1] * X.dtype.itemsize, "a dense copy of the sparse X")
            X = X.toarray()
        if self.as_table:
            return self._table(X, options)
        y, gpu = self.outcome.is_positive if self.outcome else self._y, _arrays.gpu_of(X)
        return _core.Arrays(*(_arrays.lend(array, gpu) for array in (X, y, *self._vectors.values())))

    def _table(self, X: Any, options: _core.Options) -> _core.Table:
        if not is_frame(X) and _arrays.gpu_of(X) is not None:
            raise ValueError("formulas, categories and missing cells need a data frame or an array on the host")
        columns = Columns(X)
        options.set("target", self._target)
        if self.outcome:
            positive, negative = self.outcome.labels
            options.set("positive", positive)
            columns.add(self._target, Labelled(self.outcome.is_positive, [negative, positive]))
        elif self._y is not None:
            columns.add(self._target, self._y)
        for role, name in role_columns(self._vectors, self._parameters).items():
            columns.add(name, self._vectors[role])
            options.set(role, name)
        return columns.to_table(needed_columns(columns.names, options), options)
