"""Data frames as the library's tables. Each column goes as Arrow, so its cells mean what they would in a file."""

import operator
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from logis import _core


class Columns:
    """The named columns of a data frame or an array, and any vectors added beside them."""

    def __init__(self, X: Any, names: Sequence[str] = ()) -> None:
        self._cells: dict[str, Any]
        if isinstance(X, np.ndarray):
            self._cells = dict(zip(names or default_names(X.shape[1]), X.T, strict=True))
        else:
            self._cells = {str(series.name): series for series in nw.from_native(X, eager_only=True).iter_columns()}
        self.rows: int = X.shape[0]

    @property
    def names(self) -> list[str]:
        return list(self._cells)

    def add(self, name: str, values: Any) -> None:
        if name in self._cells:
            raise ValueError(f"X has a column named {name!r}, which is also given apart; drop one of the two")
        self._cells[name] = values

    def add_series(self, name: str, series: Any) -> None:
        self.add(name, nw.from_native(series, series_only=True))

    def to_table(self, needs: Mapping[str, _core.ColumnNeed], options: _core.Options) -> _core.Table:
        table = _core.Table(self.rows, options)
        for name, cells in self._cells.items():
            need = needs.get(name, _core.ColumnNeed.none)
            table.add(name, None if need == _core.ColumnNeed.none else _as_arrow(cells), need)
        return table


class Labelled(NamedTuple):
    codes: Any
    labels: Sequence[str]


def default_names(width: int) -> list[str]:
    return [f"V{j + 1}" for j in range(width)]


def is_frame(X: Any, known_names: Collection[str] = ()) -> bool:
    """A frame whose columns are numbered in order is an array in all but name, unless a model knows them by number."""
    if isinstance(X, np.ndarray):
        return False
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return isinstance(frame, nw.DataFrame) and ("0" in known_names or not all(map(operator.eq, frame.columns, count())))


def _as_arrow(cells: Any) -> Any:
    import pyarrow as pa  # here, so that arrays never wait for it to load

    if isinstance(cells, Labelled):
        return pa.DictionaryArray.from_arrays(np.asarray(cells.codes, dtype=np.int8), cells.labels)
    if not isinstance(cells, nw.Series):
        doubles = np.ascontiguousarray(cells, dtype=np.float64)
        if doubles.ndim != 1:
            raise ValueError("y, trials, sample_weight and offset must have one dimension")
        return pa.array(doubles)
    if cells.implementation.is_polars() and cells.dtype != nw.Object:
        return cells.to_native()
    try:
        array = None if cells.implementation.is_polars() else cells.to_arrow()
    except (pa.ArrowException, TypeError, OverflowError):
        array = None
    if array is not None:
        values = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(values, pa.BaseExtensionType):
            return array
    # Arrow has no plain type for a mixture of objects, or for periods and intervals. They go as they print.
    missing = cells.is_null().to_list()
    text = pa.array(
        [None if gone else str(cell) for cell, gone in zip(cells.to_list(), missing, strict=True)], pa.string()
    )
    return text.dictionary_encode() if cells.dtype in (nw.Categorical, nw.Enum) else text
