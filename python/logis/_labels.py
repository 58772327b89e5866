"""The two classes of an outcome, by scikit-learn's conventions."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from logis._arrays import detached, gpu_of, unmasked
from logis._core import are_distinct_labels


class Outcome(NamedTuple):
    classes: NDArray[Any]
    """Sorted."""
    positive: int
    """Its index in `classes`."""
    is_positive: Any

    @property
    def labels(self) -> tuple[str, str]:
        """The positive, then the negative, as a file would spell them; 1 and 0 if a file could not tell them apart."""
        positive, negative = (
            str(label).removesuffix(".0") for label in self.classes[[self.positive, 1 - self.positive]]
        )
        return (positive, negative) if are_distinct_labels(positive, negative) else ("1", "0")


def encode(y: Any, positive: object) -> Outcome:
    y = unmasked(detached(y))
    is_plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf"
    if not is_plain and gpu_of(y) is None:
        y = column_or_1d(y, warn=True)
    classes = _two_whole_numbers(y)
    if classes is None:
        if gpu_of(y) is not None:
            raise ValueError("y must hold exactly two whole numbers, or booleans, when it is on a GPU")
        check_classification_targets(y)
        classes = np.unique(y)
    if len(classes) > 2:
        raise ValueError(f"Only binary classification is supported. y has {len(classes)} classes.")
    if len(classes) < 2:
        raise ValueError(f"y must have two classes, but it has {len(classes)} class")
    if positive is not None and positive not in classes.tolist():
        raise ValueError(f"positive is {positive!r}, but the classes are {classes.tolist()}")
    index = 1 if positive is None else classes.tolist().index(positive)
    return Outcome(classes, index, y == classes.tolist()[index])


def _two_whole_numbers(y: Any) -> NDArray[Any] | None:
    """The usual case, without sorting, and on any device."""
    on_host = isinstance(y, np.ndarray)
    if y.shape[0] == 0 or (on_host and y.dtype.kind not in "biuf"):
        return None
    low, high = y.min().item(), y.max().item()
    if not (low < high and low % 1 == 0 and high % 1 == 0 and ((y == low) | (y == high)).all()):
        return None
    return np.array([low, high], dtype=y.dtype if on_host else None)


def from_text(positive: str | None, negative: str | None) -> tuple[NDArray[Any], int]:
    """Return the classes of a model that knows its labels only as text, and the index of the positive one."""
    if positive is None:
        return np.array([0, 1]), 1
    labels = [f"not {positive}" if negative is None else negative, positive]
    values: list[Any] = labels
    if {label.lower() for label in labels} == {"false", "true"}:
        values = [label.lower() == "true" for label in labels]
    elif all(label.removeprefix("-").isdecimal() for label in labels):
        values = [int(label) for label in labels]
    return np.array(sorted(values)), int(values[1] > values[0])
