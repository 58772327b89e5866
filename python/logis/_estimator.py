"""The scikit-learn classifier."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from logis import _arrays, _core, _inputs, _labels, _multilevel, _options
from logis._messages import WARNED_OF, DataNotice, UnreliableFitWarning
from logis._questions import Names, Questions, listed, name_of_weights
from logis._results import Expectation, Loo, Summary, storable_names
from logis._sampling import doubles
from logis._tables import Columns, in_numbered_order, is_frame, require_aligned
from logis._training import Training

_INTERCEPT = "(Intercept)"
_DENSE_CELLS = 1 << 23  # of a sparse matrix, made dense at a time


class Refittable(Protocol):
    def fit(self, loo: bool = False) -> _core.Model: ...


def score_names(interval: float | None, below: float | None) -> list[str]:
    return ["p", "sd"] + ["lower", "upper"] * (interval is not None) + ["p_below"] * (below is not None)


def likelier_class(second: Any, classes: NDArray[Any]) -> Any:
    """Choose from the probabilities of the second class."""
    xp = _arrays.namespace_of(second)
    return classes[(second > 0.5).astype(int)] if xp is np else xp.where(second > 0.5, *reversed(classes.tolist()))


class BayesianLogisticRegression(Questions, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Logistic regression with a full posterior.

    The parameters are the flags of `logis fit`, with underscores, and `random_state` for `--seed`; `__init__` lists
    them. Lists are lists; `reference` maps columns to levels, and `coefficient_prior` maps names to
    (location, scale). `class_weight` is scikit-learn's: it multiplies each class's weights.

    X may be a NumPy array, a SciPy sparse matrix, a pandas or Polars data frame, or a PyTorch, CuPy or JAX array.
    One on a GPU is used in place, and predictions for it stay there.

    Attributes
    ----------
    coef_, intercept_
        Posterior means for the log odds of `positive_`, in the data's own units.
    coef_names_
        What each entry of `coef_` belongs to: X's columns, unless a category or a formula makes others.
    hyperparameters_
        The posterior mean of each learnt scale and correlation, by name.
    log_evidence_
        The log marginal likelihood.
    reliable_
        Whether the diagnostics passed; None for the Laplace approximation.
    """

    _model: _core.Model
    _summary: Summary

    def __init__(self, **parameters: Any) -> None:
        if unknown := parameters.keys() - _options.DEFAULTS.keys():
            raise TypeError(f"{type(self).__name__} got an unexpected keyword argument {unknown.pop()!r}")
        self.__dict__.update(_options.DEFAULTS, **parameters)

    __init__.__signature__ = _options.SIGNATURE  # type: ignore[attr-defined]
    __init__.__doc__ = _options.HELP

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, trials: Any = None, offset: Any = None
    ) -> BayesianLogisticRegression:
        """Find the posterior. Weights are frequencies. With trials, y counts successes.

        y may be left out if `target` or `formula` names a column of X.
        """
        training = Training(X, y, sample_weight, trials, offset, self._fit_parameters())
        self._finish_fit(
            training,
            training.outcome,
            training.as_table,
            training.X.shape[1],
            Columns(X).names if is_frame(X) else None,
        )
        return self

    def predict_posterior(
        self,
        X: Any,
        *,
        interval: float | None = None,
        below: float | None = None,
        offset: Any = None,
        new_levels: Names = (),
    ) -> dict[str, Any]:
        """Return the columns of `logis predict`: p and sd; lower and upper; p_below. p is that of `positive_`.

        A row of a table that cannot be scored gets NaN, with a warning. Every level of the groupings in `new_levels`
        counts as one that the fit did not see.
        """
        groupings = listed(new_levels)
        check_is_fitted(self)
        if groupings and not self._summary["groupings"]:
            raise ValueError("new_levels needs a model with a term such as (1 | g)")
        return self._scores(X, interval, below, offset, blanks=True, new_levels=groupings)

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
        check_is_fitted(self)
        require_aligned(X=X, offset=offset)
        predictor = self._predictor()
        wanted = score_names(interval, below)

        named = self._is_named(X)
        if not named:
            X = self._as_matrix(X)
        if issparse(X):
            step = max(_DENSE_CELLS // X.shape[1], 1)
            parts = [
                self._scores(
                    X[first : first + step].toarray(),
                    interval,
                    below,
                    None if offset is None else np.asarray(offset)[first : first + step],
                    blanks=blanks,
                    new_levels=new_levels,
                )
                for first in range(0, max(X.shape[0], 1), step)
            ]
            return {name: np.concatenate([part[name] for part in parts]) for name in wanted}

        gpu = None if named else _arrays.gpu_of(X)
        if gpu is not None and self._inputs.by_name and not self._is_plain():
            raise ValueError("this model encodes its columns, so it takes a table and not an array on a GPU")
        by_table = named or (self._inputs.by_name and gpu is None)
        if not by_table or (not named and offset is None and self._takes_as_they_are(X)):
            arrays = _core.Arrays(_arrays.lend(X, gpu), None, None, None, _arrays.lend(offset, gpu))
            scores = predictor.predict_arrays(arrays, interval, below)
            scores = {name: scores[name] if gpu is None else _arrays.adopt(scores[name], X, gpu) for name in wanted}
            if not _arrays.namespace_of(scores["p"]).isnan(scores["p"]).any():
                return scores
            if not by_table:
                raise ValueError("X or the offset has NaN or inf; for missing cells, fit with `missing`")
        table = self._table_of(X, offset, self._compute_options())
        scores = predictor.predict_table(table, interval, below, self._row_options(new_levels))
        for code, text in scores["notices"]:
            if code == "rows_not_scored" and not blanks:
                raise ValueError(f"{text}; predict_posterior gives such rows NaN")
            warnings.warn(text, DataNotice, stacklevel=3)
        return {name: scores[name] for name in wanted}

    def predict_proba(self, X: Any, *, offset: Any = None) -> Any:
        """Return the posterior predictive probability of each of `classes_`."""
        p = self._scores(X, None, None, offset, blanks=False)["p"]
        return self._side_by_side(*((1 - p, p) if self._inputs.positive_index == 1 else (p, 1 - p)))

    def predict_log_proba(self, X: Any, *, offset: Any = None) -> Any:
        """Return the logarithms of `predict_proba`, kept finite."""
        p = self.predict_proba(X, offset=offset)
        return self._log(p + np.finfo(float).tiny)

    def decision_function(self, X: Any, *, offset: Any = None) -> Any:
        """Return the log odds of `classes_[1]`, from its posterior predictive probability."""
        logs = self.predict_log_proba(X, offset=offset)
        return logs[:, 1] - logs[:, 0]

    def predict_interval(self, X: Any, interval: float = 0.9, *, offset: Any = None) -> Any:
        """Return the lower and upper ends of a central interval for the probability of `positive_`: rows x 2."""
        scores = self.predict_posterior(X, interval=interval, offset=offset)
        return self._side_by_side(scores["lower"], scores["upper"])

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """Return the likelier class."""
        return likelier_class(self.predict_proba(X, offset=offset)[:, 1], self.classes_)

    def summary(self, odds_ratios: bool = False, *, interval: float = 0.9, contrasts: Names = ()) -> Summary:
        check_is_fitted(self)
        return Summary(self._model, odds_ratios, interval, listed(contrasts))

    def methods(self) -> str:
        """Return the formula, priors, knots and reference levels, as `logis summary --methods` lists them."""
        check_is_fitted(self)
        lines = self._model.methods() + [("class weights", str(self.class_weight))] * (self.class_weight is not None)
        return "\n".join(f"{heading:<14}{text}" for heading, text in lines)

    def posterior_draws(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return the draws (draws x coefficients, the intercept first) and their weights."""
        check_is_fitted(self)
        values, weights, _, _ = self._model.draws(False)
        return values.reshape(len(weights), -1), weights

    def multilevel_draws(self) -> dict[str, NDArray[np.float64]]:
        """Return the same draws of each hyperparameter, and of each varying effect (draws x levels), by name."""
        check_is_fitted(self)
        _, weights, hyperparameters, effects = self._model.draws(True)
        return _multilevel.by_name(self._model, len(weights), hyperparameters, effects)[0]

    def group_effects(self, interval: float = 0.9) -> dict[str, NDArray[Any]]:
        """Return the columns of `logis summary --groups`: how far each level lies from the population."""
        check_is_fitted(self)
        return _multilevel.effect_columns(self._model, interval)

    def expectation(self, function: Callable[[NDArray[np.float64]], Any]) -> Expectation:
        """Return the posterior mean of a function, which takes the whole matrix of `posterior_draws` at once."""
        return Expectation(*_core.expectation(self._model, doubles(function(self.posterior_draws()[0]))))

    def tail_probability(
        self, X: Any, below: float = 0.5, *, draws: int = 100_000, offset: Any = None
    ) -> list[Expectation]:
        """For each row, the posterior probability that its probability is under `below`, however rare that is."""
        training = self._training_data("tail_probability")
        if not isinstance(training, Training):
            raise ValueError("tail_probability needs training data that are in memory")
        options = _options.options_of(
            {name: getattr(self, name) for name in _options.COMPUTE} | {"seed": self._summary["seed"]}
        )
        points: _core.Table | _core.Arrays
        if training.as_table:
            points = self._table_of(X if is_frame(X) else _arrays.as_matrix(X, for_fit=False), offset, options)
        else:
            points = _core.Arrays(
                _arrays.lend(_arrays.as_matrix(X, for_fit=False), None), None, None, None, _arrays.lend(offset, None)
            )
        return [
            Expectation(*found) for found in _core.tails(self._model, training.rows(), points, below, draws, options)
        ]

    def loo(self) -> Loo:
        """Cross-validate, leaving one training row out at a time. `save` then keeps the result for `logis compare`.

        The estimator refers to its training data for this. It never saves or pickles them.
        """
        check_is_fitted(self)
        if "elpd_loo" not in self._summary:
            model = self._training_data("loo").fit(loo=True)
            if not np.isclose(Summary(model)["log_evidence"], self.log_evidence_, rtol=0, atol=1e-2):
                raise ValueError("the training data have changed since the fit; fit again")
            self._model, self._summary = model, Summary(model)
        found = self._summary
        rows = [row - 1 for row in found["loo_high_k_rows"]]
        return Loo(found["elpd_loo"], found["elpd_loo_se"], found["p_loo"], rows, *self._model.pointwise_loo())

    def to_arviz(self, draws: int | None = None) -> Any:
        """Return equally weighted draws as one chain; by default as many as the effective sample size."""
        import arviz

        check_is_fitted(self)
        values, weights, hyperparameters, effects = self._model.equal_draws(draws or 0, self._summary["seed"])
        others, levels = _multilevel.by_name(self._model, len(weights), hyperparameters, effects)
        names = [coefficient["name"] for coefficient in self._summary["coefficients"]] + list(others)
        stored = storable_names(names + [f"{name} level" for name in levels])
        variables = [*values.reshape(len(weights), -1).T, *others.values()]
        posterior = {name: own[np.newaxis] for name, own in zip(stored, variables, strict=False)}
        dimensions = stored[len(names) :]
        return arviz.from_dict(
            posterior if arviz.__version__.startswith("0.") else {"posterior": posterior},
            coords=dict(zip(dimensions, levels.values(), strict=True)),
            dims={name: [own] for name, own in zip(stored[len(names) - len(levels) :], dimensions, strict=False)},
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the command line's model file."""
        check_is_fitted(self)
        self._inputs.save_in(self._model).save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], **parameters: Any) -> BayesianLogisticRegression:
        """Read a model file, for prediction with these parameters. The fit's own parameters are not restored."""
        self = cls(**parameters)
        model = _core.Model.load(path)
        self._adopt(model, _inputs.load_from(model))
        self._training = None
        self._warn_if_unreliable()
        return self

    def _side_by_side(self, first: Any, second: Any) -> Any:
        return _arrays.namespace_of(first).stack([first, second], 1)

    def _log(self, values: Any) -> Any:
        return _arrays.namespace_of(values).log(values)

    def _fit_parameters(self) -> dict[str, Any]:
        parameters = {name: getattr(self, name) for name in _options.DEFAULTS}
        parameters["seed"] = _options.seed_of(parameters.pop("random_state"))
        return parameters

    def _finish_fit(
        self, training: Refittable, outcome: _labels.Outcome | None, by_name: bool, width: int, names: list[str] | None
    ) -> None:
        model = training.fit()
        self._adopt(model, _inputs.describe(model, outcome, width, names, by_name))
        self._training: Refittable | None = training
        for notice in self._summary["notice_details"]:
            if notice["code"] in WARNED_OF:
                warnings.warn(notice["text"], DataNotice, stacklevel=3)
        self._warn_if_unreliable(stacklevel=4)

    def _adopt(self, model: _core.Model, inputs: _inputs.Inputs) -> None:
        self._model, self._inputs = model, inputs
        self._summary = found = Summary(model)
        self._predictors: dict[tuple[Any, ...], _core.Predictor] = {}  # the latest, by its parameters
        self.n_features_in_ = inputs.width
        self.__dict__.pop("feature_names_in_", None)
        if inputs.names is not None:
            self.feature_names_in_ = np.array(inputs.names, dtype=object)
        self.classes_ = inputs.classes
        self.positive_ = self.classes_[inputs.positive_index]
        means = {coefficient["name"]: coefficient["mean"] for coefficient in found["coefficients"]}
        self.intercept_ = np.array([means.pop(_INTERCEPT, 0.0)])
        if inputs.by_name:
            means = _inputs.aligned_coefficients(inputs, means, model.columns())
        self.coef_names_, self.coef_ = np.array(list(means), dtype=object), np.array([list(means.values())])
        self.hyperparameters_ = {each["name"]: each["mean"] for each in found["hyperparameters"]}
        self.log_evidence_: float = found["log_evidence"]
        self.reliable_: bool | None = found["reliable"]

    def _training_data(self, method: str) -> Refittable:
        check_is_fitted(self)
        if self._training is None:
            raise ValueError(f"a loaded or unpickled model has no training rows; call {method}() before saving it")
        return self._training

    def _warn_if_unreliable(self, stacklevel: int = 3) -> None:
        if self.reliable_ is False:
            warnings.warn(self._summary["verdict"], UnreliableFitWarning, stacklevel=stacklevel)

    def _is_plain(self) -> bool:
        return self._model.takes_plain_numbers() and self._model.columns() == self._inputs.columns

    def _takes_as_they_are(self, X: Any) -> bool:
        """Whether an array without missing cells can skip its copy into a table."""
        is_numeric = isinstance(X, np.ndarray) and X.dtype.kind == "f"
        return is_numeric and self._is_plain() and self.na is None

    def _compute_options(self) -> _core.Options:
        return _options.options_of({name: getattr(self, name) for name in _options.COMPUTE})

    def _predictor(self) -> _core.Predictor:
        key = (repr([getattr(self, name) for name in _options.COMPUTE]),)
        predictor = self._predictors.get(key)
        if predictor is None:
            self._predictors.clear()
            predictor = self._predictors[key] = _core.Predictor(self._model, self._compute_options())
        return predictor

    def _is_named(self, X: Any) -> bool:
        inputs = self._inputs
        return is_frame(X, inputs.names or ()) and (inputs.by_name or set(Columns(X).names) == set(inputs.columns))

    def _as_matrix(self, X: Any) -> Any:
        X = _arrays.as_matrix(in_numbered_order(X), for_fit=False)
        if X.shape[1] != self.n_features_in_:
            name = type(self).__name__
            raise ValueError(
                f"X has {X.shape[1]} features, but {name} is expecting {self.n_features_in_} features as input"
            )
        return X

    def _question_table(self, X: Any, offset: Any, by: Sequence[str] = (), weights: Any = None) -> _core.Table:
        require_aligned(X=X, offset=offset, weights=weights)
        if not self._is_named(X):
            X = self._as_matrix(X)
            if _arrays.gpu_of(X) is not None:
                raise ValueError("this takes a data frame or an array on the host")
            X = X.toarray() if issparse(X) else np.asarray(X)
        counted = [self._summary[role] for role in ("trials", "weights", "survey_weights")]
        wanted = {name: _core.ColumnNeed.values for name in (*counted, name_of_weights(weights)) if name}
        added = {} if weights is None or isinstance(weights, str) else {name_of_weights(weights): weights}
        return self._table_of(
            X, offset, self._compute_options(), wanted | dict.fromkeys(by, _core.ColumnNeed.text), added
        )

    def _table_of(
        self,
        X: Any,
        offset: Any,
        options: _core.Options,
        also: Mapping[str, _core.ColumnNeed] | None = None,
        added: Mapping[str, Any] | None = None,
    ) -> _core.Table:
        columns = Columns(X, self._inputs.columns)
        for name, values in (added or {}).items():
            columns.add(name, values)
        if offset is not None:
            if not self._model.offset_column():
                raise ValueError("this model was fitted to a table with no offset, so it cannot take one")
            columns.add(self._model.offset_column(), offset)
        needs = dict(zip(columns.names, self._model.column_needs(columns.names), strict=True))
        for name in set(self._inputs.roles) - set(self._model.columns()):
            if also is None or name == self._summary["target"]:
                needs.pop(name, None)
        for name, need in (also or {}).items():
            needs[name] = max(need, needs.get(name, need), key=lambda each: each.value)
        return columns.to_table(needs, options)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_training": None, "_predictors": {}} if "_model" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from 0.1 lacks the newer parameters, and has its inputs as attributes."""
        super().__setstate__(_options.DEFAULTS | state)
        if "_model" in state and "_inputs" not in state:
            outcome = _labels.Outcome(self.classes_, state["_positive_index"], None)
            names = list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
            self._adopt(
                self._model, _inputs.describe(self._model, outcome, self.n_features_in_, names, state["_by_name"])
            )
            self._summary["seconds"] |= state["_summary"]["seconds"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing == "indicator"
        return tags
