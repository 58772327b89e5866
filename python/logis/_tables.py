"""Data frames as the library's tables. Each column goes as Arrow, so its cells mean what they would in a file."""

import operator
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, count
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from logis import _core
from logis._arrays import unmasked


class Columns:
    """The named columns of a data frame or an array, and any vectors added beside them."""

    def __init__(self, X: Any, names: Sequence[str] = ()) -> None:
        self._cells: dict[str, Any]
        if isinstance(X, np.ndarray):
            self._cells = dict(zip(names or default_names(X.shape[1]), X.T, strict=True))
        else:
            frame = nw.from_native(X, eager_only=True)
            self._cells = {str(series.name): series for series in frame.iter_columns()}
            if len(self._cells) < len(frame.columns):
                raise ValueError("two of the columns' names are the same text; rename one")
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
            table.add(name, None if need == _core.ColumnNeed.none else _as_arrow(cells), need, _is_ordered(cells))
        return table


class Labelled(NamedTuple):
    codes: Any
    labels: Sequence[str]


def default_names(width: int) -> list[str]:
    return [f"V{j + 1}" for j in range(width)]


def is_frame(X: Any, known_names: Collection[str] = ()) -> bool:
    """A frame of numbers whose columns are numbered in order is an array, unless a model knows them by number."""
    if isinstance(X, np.ndarray):
        return False
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return False
    if "0" in known_names or not all(map(operator.eq, frame.columns, count())):
        return True
    return not all(kind.is_numeric() or kind in (nw.Boolean, nw.Object) for kind in frame.schema.values())


def in_numbered_order(X: Any) -> Any:
    """A model that was fitted to an array takes a frame's columns 0, 1, ... by those numbers."""
    columns = list(getattr(X, "columns", ()))
    return X[sorted(columns)] if columns and set(columns) == set(range(len(columns))) else X


def require_aligned(**inputs: Any) -> None:
    """Rows are paired by position, so pandas indexes that hold the same labels in another order are a mistake.

    An index of 0, 1, ... beside other labels says nothing, since it is what a series gets when it is given none.
    """
    indexes = [
        (name, value.index) for name, value in inputs.items() if hasattr(getattr(value, "index", None), "equals")
    ]
    for (first, known), (name, index) in combinations(indexes, 2):
        if len(index) != len(known) or index.equals(known):
            continue
        is_unlabelled = any(all(map(operator.eq, labels, count())) for labels in (index, known))
        if not is_unlabelled or index.isin(known).all():
            raise ValueError(f"the indexes of {first} and {name} do not line up; align them, or pass {name}.to_numpy()")


def _is_ordered(cells: Any) -> bool:
    """Whether the frame declares an order of categories. pandas always does."""
    if not isinstance(cells, nw.Series):
        return False
    return bool(cells.dtype == nw.Enum or (cells.dtype == nw.Categorical and cells.implementation.is_pandas_like()))


def _as_arrow(cells: Any) -> Any:
    import pyarrow as pa  # here, so that arrays never wait for it to load
    import pyarrow.compute as pc

    if isinstance(cells, Labelled):
        return pa.DictionaryArray.from_arrays(np.asarray(cells.codes, dtype=np.int8), cells.labels)
    if not isinstance(cells, nw.Series):
        doubles = np.ascontiguousarray(unmasked(cells), dtype=np.float64)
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
    if not _is_ordered(cells):
        return text
    labels = pa.array([str(label) for label in cells.cat.get_categories().to_list()], pa.string())
    return pa.DictionaryArray.from_arrays(pc.index_in(text, labels), labels)
