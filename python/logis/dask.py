"""Fit from a Dask array or DataFrame, and predict lazily. Partitions stay on their workers.

Each pass of the fit is one task for each partition, and the replies are added in the partitions' order. What a worker
keeps between passes is the result of a task too, so Dask rebuilds it if the worker dies.
"""

from __future__ import annotations

import threading
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed
from distributed import get_client
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from logis import _core, _estimator, _labels, _options
from logis._tables import Columns, default_names
from logis._training import needed_columns, role_columns, target_name

__all__ = ["BayesianLogisticRegression"]


def _compute_options(parameters: dict[str, Any]) -> _core.Options:
    """A worker's own threads run its tasks, so each task takes one unless told otherwise."""
    return _options.options_of(
        {name: parameters[name] for name in _options.COMPUTE} | {"threads": parameters["threads"] or 1}
    )


def _on_host(block: Any) -> Any:
    """CuPy and cuDF partitions are copied, and the fit then keeps its own copy on the GPU."""
    if hasattr(block, "to_pandas"):
        return block.to_pandas()
    return block.get() if hasattr(block, "__cuda_array_interface__") else block


def _aligned(vector: Any, X: Any) -> Any:
    if isinstance(X, da.Array) and not np.isnan(X.shape[0]):
        return da.asarray(vector).rechunk(X.chunks[:1])
    if getattr(vector, "npartitions", None) != X.npartitions:
        raise ValueError("y, sample_weight, trials and offset must be Dask collections with the partitions of X")
    return vector


def _blocks(collection: Any) -> list[Any]:
    """Unoptimised, since Dask would otherwise merge the partitions of X and of y differently."""
    return list(np.ravel(collection.to_delayed(optimize_graph=False)))


class _Partition:
    def __init__(
        self,
        X: Any,
        vectors: dict[str, Any],
        index: int,
        needed: dict[str, _core.ColumnNeed],
        parameters: dict[str, Any],
    ) -> None:
        self._inputs = X, vectors, index, needed, parameters
        columns = Columns(_on_host(X))
        for name, values in vectors.items():
            columns.add_series(name, pd.Series(_on_host(values)))
        options = _compute_options(parameters)
        self._part = _core.Part(columns.to_table(needed, options), index, options)
        self._lock = threading.Lock()
        self._bytes = 8 * columns.rows * len(needed)

    def answer(self, request: bytes) -> bytes:
        with self._lock:
            return self._part.answer(request)

    def __sizeof__(self) -> int:
        return self._bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _Partition, self._inputs


class _Training:
    """One call of `fit`."""

    def __init__(self, X: Any, y: Any, vectors: dict[str, Any], parameters: dict[str, Any]) -> None:
        is_array = isinstance(X, da.Array)
        self._names = default_names(X.shape[1]) if is_array else [str(name) for name in X.columns]
        self._X = X.rechunk({1: -1}) if is_array else X
        target = target_name(parameters, None if isinstance(y, da.Array) else y, self._names)
        self._parameters = parameters | {"target": target}
        if self._parameters.pop("class_weight") is not None:
            raise ValueError("class_weight needs y in memory; multiply sample_weight by it instead")
        if is_array and all(parameters[name] is None for name in _options.FOR_TABLES):
            self._parameters |= {"features": self._names, "missing": "error"}  # as for any other array
        self._vectors = {} if y is None else {target: _aligned(y, self._X)}
        for role, name in role_columns(vectors, parameters).items():
            self._vectors[name] = _aligned(vectors[role], self._X)
            self._parameters[role] = name
        self.outcome = None
        if y is not None and "trials" not in role_columns(vectors, parameters) and parameters["trials"] is None:
            lazy = self._vectors[target]
            labels = np.asarray((da.unique(lazy) if isinstance(lazy, da.Array) else lazy.unique()).compute())
            labels = labels[pd.notna(labels)]
            if len(labels) == 2:  # the library words any other number
                self.outcome = _labels.encode(labels, parameters["positive"])
                self._parameters["positive"] = self.outcome.classes[self.outcome.positive]
        if twice := self._vectors.keys() & self._names:
            raise ValueError(f"X has a column named {twice.pop()!r}, which is also given apart; drop one of the two")

    def fit(self, loo: bool = False) -> _core.Model:
        client = get_client()
        options = _options.options_of(self._parameters | {"loo": loo})
        names = [*self._names, *self._vectors]
        needed = needed_columns(names, options)
        blocks = [client.compute(_blocks(collection)) for collection in (self._X, *self._vectors.values())]
        parts = [
            client.submit(
                _Partition,
                X,
                dict(zip(self._vectors, vectors, strict=True)),
                index,
                needed,
                self._parameters,
                pure=False,
            )
            for index, (X, *vectors) in enumerate(zip(*blocks, strict=True))
        ]

        def ask(request: bytes) -> Iterator[bytes]:
            # A task, and not scattered data, so that it too survives the loss of a worker.
            shared = client.submit(bytes, request, pure=False)
            yield from client.gather(client.map(_Partition.answer, parts, [shared] * len(parts), pure=False))

        return _core.fit_parts(names, ask, options)


class BayesianLogisticRegression(_estimator.BayesianLogisticRegression):
    """The classifier, for Dask collections. Fitting needs a `distributed.Client`; predictions are lazy."""

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, trials: Any = None, offset: Any = None
    ) -> BayesianLogisticRegression:
        if not isinstance(X, da.Array | dd.DataFrame):
            super().fit(X, y, sample_weight, trials=trials, offset=offset)
            return self
        training = _Training(
            X, y, {"trials": trials, "weights": sample_weight, "offset": offset}, self._fit_parameters()
        )
        is_array = isinstance(X, da.Array)
        self._finish_fit(
            training, training.outcome, True, X.shape[1], None if is_array else [str(name) for name in X.columns]
        )
        return self

    def _scores(
        self,
        X: Any,
        interval: float | None,
        below: float | None,
        offset: Any,
        *,
        blanks: bool,
        new_levels: Sequence[str] = (),
    ) -> dict[str, Any]:
        """For a Dask collection, each column is a lazy Dask array."""
        if not isinstance(X, da.Array | dd.DataFrame):
            return super()._scores(X, interval, below, offset, blanks=blanks, new_levels=new_levels)
        check_is_fitted(self)
        names = _estimator.score_names(interval, below)
        local = _estimator.BayesianLogisticRegression()
        local.__dict__.update(self.__getstate__() | {"threads": self.threads or 1})
        rows = X.rechunk({1: -1}) if isinstance(X, da.Array) else X
        blocks = _blocks(rows)
        sizes = rows.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(blocks)
        offsets = [None] * len(blocks) if offset is None else _blocks(_aligned(offset, rows))
        model = delayed(local, name=f"logis-model-{uuid.uuid4()}", traverse=False)
        scores = [
            delayed(_score)(model, block, own, interval, below, blanks, new_levels)
            for block, own in zip(blocks, offsets, strict=True)
        ]
        table = da.concatenate(
            [da.from_delayed(part, (size, len(names)), float) for part, size in zip(scores, sizes, strict=True)]
        )
        return {name: table[:, k] for k, name in enumerate(names)}

    def _side_by_side(self, first: Any, second: Any) -> Any:
        if isinstance(first, da.Array):
            return da.stack([first, second], 1, allow_unknown_chunksizes=True).rechunk({1: -1})
        return super()._side_by_side(first, second)

    def _log(self, values: Any) -> Any:
        return da.log(values) if isinstance(values, da.Array) else super()._log(values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. Only the classes come to the client."""
        if not isinstance(X, da.Array | dd.DataFrame):
            return float(super().score(X, y, sample_weight))
        # Apart, since Dask would optimise them together into other partitions.
        found, truth, weights = (
            lazy.compute() if hasattr(lazy, "compute") else lazy for lazy in (self.predict(X), y, sample_weight)
        )
        return float(accuracy_score(truth, found, sample_weight=weights))

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        second = self.predict_proba(X, offset=offset)[:, 1]
        if not isinstance(second, da.Array):
            return _estimator.likelier_class(second, self.classes_)
        return second.map_blocks(_estimator.likelier_class, classes=self.classes_, meta=self.classes_[:0])


def _score(
    model: _estimator.BayesianLogisticRegression,
    block: Any,
    offset: Any,
    interval: float | None,
    below: float | None,
    blanks: bool,
    new_levels: Sequence[str],
) -> Any:
    return np.column_stack(
        list(
            model._scores(
                _on_host(block), interval, below, _on_host(offset), blanks=blanks, new_levels=new_levels
            ).values()
        )
    )
