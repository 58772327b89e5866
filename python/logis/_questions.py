"""What people fit a model to ask. Answers come in the kind of data frame that the rows came in."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from logis import _core
from logis._messages import DataNotice
from logis._results import Summary

_MOMENTS = ("mean", "sd", "lower", "upper")
_SENSITIVITIES = (
    "sensitivity",
    "mean",
    "mean_if_weaker",
    "mean_if_stronger",
    "pareto_k_if_weaker",
    "pareto_k_if_stronger",
)

Names = str | Sequence[str]


def listed(names: Names) -> list[str]:
    if isinstance(nw.from_native(names, series_only=True, pass_through=True), nw.Series) and not hasattr(
        names, "inferred_type"
    ):
        raise TypeError("give a column's name, or a list of names, and not the column itself")
    return [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


def name_of_weights(weights: Any) -> str:
    """They may be a column's name, or a vector, which becomes a column."""
    return "" if weights is None else weights if isinstance(weights, str) else "(exposure)"


def _settings(values_by_name: Mapping[str, Iterable[Any]] | None) -> list[tuple[str, list[str]]]:
    def spelt(value: Any) -> str:
        return str(value / timedelta(days=1) if isinstance(value, timedelta) else value)

    return [
        (str(name), [spelt(value) for value in np.array(values, dtype=object, ndmin=1)])
        for name, values in (values_by_name or {}).items()
    ]


def _as_stored(labels: list[str], dtype: Any) -> list[Any]:
    """Return a group's labels in the type of their column, so that they can be joined to it."""
    read = int if dtype.is_integer() else float if dtype.is_float() else "true".__eq__ if dtype == nw.Boolean else str
    return [read(label) if label else None for label in labels]


def _columns(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """A group's labels come first in each row, as one list. The results keep their names, as in the command."""
    unique: list[str] = []
    for name in reversed(names):
        own = name
        while own in unique:
            own += "_input"
        unique.insert(0, own)
    flat = [(*row[0], *row[1:]) for row in rows]
    return {name: [row[k] for row in flat] for k, name in enumerate(unique)}


def _like(X: Any, columns: Mapping[str, Any], by: Sequence[str] = (), keeps_index: bool = False) -> Any:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return {name: np.asarray(values) for name, values in columns.items()}
    keys = {
        key: _as_stored(columns[key], frame.schema.get(name, nw.String()))
        for key, name in zip(columns, by, strict=False)
    }
    made = nw.from_dict({**columns, **keys}, backend=frame.implementation).to_native()
    if keeps_index and frame.implementation.is_pandas_like():
        made.index = X.index
    return made


def _warn(notices: Iterable[tuple[str, str]]) -> None:
    for _, text in notices:
        warnings.warn(text, DataNotice, stacklevel=3)


class Questions:
    """The part of the estimator that answers them. A row that cannot be scored is left out, or gets NaN."""

    _model: _core.Model

    def _predictor(self) -> _core.Predictor:
        raise NotImplementedError

    def _compute_options(self) -> _core.Options:
        raise NotImplementedError

    def _question_table(self, X: Any, offset: Any, by: Sequence[str] = (), weights: Any = None) -> _core.Table:
        raise NotImplementedError

    def effects(
        self,
        X: Any,
        of: Names = (),
        *,
        at: Mapping[str, Iterable[Any]] | None = None,
        between: Mapping[str, Iterable[Any]] | None = None,
        mean: bool = False,
        by: Names = (),
        scale: str = "difference",
        weights: Any = None,
        interval: float = 0.9,
        offset: Any = None,
        new_levels: Names = (),
    ) -> Any:
        """Return the lines of `logis effects`: what each column does to the probability, averaged over X's rows."""
        check_is_fitted(self)
        asked = _core.EffectOptions()
        settings = [
            ("scale", scale),
            ("weights", name_of_weights(weights)),
            ("interval", str(interval)),
            ("mean", str(bool(mean)).lower()),
        ]
        for name, value in settings + [("of", name) for name in listed(of)] + [("by", name) for name in listed(by)]:
            asked.set(name, value)
        asked.at, asked.between = _settings(at), _settings(between)
        table = self._question_table(X, offset, listed(by), weights)
        lines, notices = _core.effects(
            self._model, table, asked, self._row_options(new_levels), self._compute_options()
        )
        _warn(notices)
        return _like(X, _columns([*listed(by), "column", "contrast", *_MOMENTS, "p_positive"], lines), listed(by))

    def totals(
        self,
        X: Any,
        by: Names,
        *,
        exposure: Any = None,
        interval: float = 0.9,
        expected_only: bool = False,
        offset: Any = None,
        new_levels: Names = (),
    ) -> Any:
        """Return the lines of `logis predict --totals-by`: each group's expected and realised total."""
        check_is_fitted(self)
        table = self._question_table(X, offset, listed(by), exposure)
        lines, notices = _core.totals(
            self._predictor(),
            table,
            listed(by),
            name_of_weights(exposure),
            not expected_only,
            interval,
            self._row_options(new_levels),
        )
        _warn(notices)
        realised = [] if expected_only else ["realised_lower", "realised_upper"]
        return _like(X, _columns([*listed(by), "rows", *_MOMENTS, *realised], lines), listed(by))

    def predict_draws(self, X: Any, draws: int, *, offset: Any = None, new_levels: Names = ()) -> NDArray[np.float64]:
        """Return the probability of `positive_` under equally weighted draws that all rows share: rows x draws."""
        check_is_fitted(self)
        table = self._question_table(X, offset)
        return _core.draws(self._predictor(), table, max(draws, 0), self._row_options(new_levels)).reshape(-1, draws)

    def explain(self, X: Any, reasons: int = 3, *, offset: Any = None, new_levels: Names = ()) -> Any:
        """Return the columns that move each row's logit most from that of an average row, each with its amount."""
        check_is_fitted(self)
        found = _core.explain(
            self._predictor(), self._question_table(X, offset), max(reasons, 0), self._row_options(new_levels)
        )
        columns: dict[str, Any] = {}
        for k, (names, codes, amounts) in enumerate(found, 1):
            columns[f"reason_{k}"] = np.array([*names, None], dtype=object)[codes.astype(int)].tolist()
            columns[f"amount_{k}"] = amounts
        return _like(X, columns, keeps_index=True)

    def contrast(self, text: str, interval: float = 0.9) -> dict[str, Any]:
        """Return the posterior of arithmetic on the coefficients, such as "region[north] - region[south]"."""
        check_is_fitted(self)
        found: dict[str, Any] = Summary(self._model, interval=interval, contrasts=[text])["contrasts"][0]
        return found

    def prior_sensitivity(self) -> dict[str, NDArray[Any]]:
        """Return the columns of `logis summary --sensitivity`."""
        check_is_fitted(self)
        lines = [([name], *numbers) for name, *numbers in _core.sensitivity(self._model)]
        return {name: np.asarray(values) for name, values in _columns(["name", *_SENSITIVITIES], lines).items()}

    def _row_options(self, new_levels: Names) -> _core.RowOptions:
        return _core.RowOptions(listed(new_levels), self._compute_options())
