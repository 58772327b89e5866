"""Data frames as the library's tables. What their cells mean is decided there, as it is for a file."""

import operator
from collections.abc import Collection, Sequence
from itertools import count
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from logis import _core

_MICROSECONDS_IN_DAY = 86_400e6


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

    def to_table(self, needed: Collection[str], options: _core.Options) -> _core.Table:
        table = _core.Table(self.rows, options)
        for name, cells in self._cells.items():
            if name not in needed:
                table.add_numbers(name, _core.ColumnType.unread, np.empty(0))
            elif isinstance(cells, nw.Series):
                _add_series(table, name, cells)
            elif isinstance(cells, tuple):
                table.add_text(name, *cells)
            else:
                table.add_numbers(name, _core.ColumnType.number, _doubles(cells))
        return table


def default_names(width: int) -> list[str]:
    return [f"V{j + 1}" for j in range(width)]


def is_frame(X: Any, known_names: Collection[str] = ()) -> bool:
    """A frame whose columns are numbered in order is an array in all but name, unless a model knows them by number."""
    if isinstance(X, np.ndarray):
        return False
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return isinstance(frame, nw.DataFrame) and ("0" in known_names or not all(map(operator.eq, frame.columns, count())))


def _doubles(values: Any) -> NDArray[np.float64]:
    doubles = np.ascontiguousarray(values, dtype=np.float64)
    if doubles.ndim != 1:
        raise ValueError("y, trials, sample_weight and offset must have one dimension")
    return doubles


def _add_series(table: _core.Table, name: str, series: nw.Series[Any]) -> None:
    dtype = series.dtype
    if dtype == nw.Boolean or dtype.is_numeric():
        kind = _core.ColumnType.boolean if dtype == nw.Boolean else _core.ColumnType.number
        table.add_numbers(name, kind, _doubles(series.cast(nw.Float64).to_numpy()))
    elif dtype in (nw.Date, nw.Datetime):
        table.add_numbers(
            name, _core.ColumnType.date, _doubles(series.dt.timestamp("us").to_numpy()) / _MICROSECONDS_IN_DAY
        )
    elif dtype == nw.Duration:
        microseconds = series.dt.total_microseconds().cast(nw.Float64).to_numpy()
        table.add_numbers(name, _core.ColumnType.number, _doubles(microseconds) / _MICROSECONDS_IN_DAY)
    elif dtype.is_nested():
        raise ValueError(f"column {name!r} has the type {dtype}, which is neither a number nor text; drop it")
    else:
        code_of: dict[object, int] = {}
        codes = np.array([code_of.setdefault(cell, len(code_of)) for cell in series.to_list()], dtype=np.int32)
        codes[np.asarray(series.is_null().to_numpy(), dtype=bool)] = -1
        table.add_text(name, codes, [str(level) for level in code_of])
        if dtype in (nw.Categorical, nw.Enum):
            table.mark_last_as_category()
