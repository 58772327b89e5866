"""What a fit reports."""

import html
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logis import _core


class Summary(dict[str, Any]):
    """The fields of `logis fit --json`. It prints as the command's table, and shows as one in a notebook."""

    def __init__(
        self, model: _core.Model, odds_ratios: bool = False, interval: float = 0.9, contrasts: Sequence[str] = ()
    ) -> None:
        fields, self._text = model.describe(interval, list(contrasts), odds_ratios)
        super().__init__(json.loads(fields))
        self._odds_ratios = odds_ratios

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        opening, *_, diagnostics, verdict = self._text.split("\n\n")
        tables = [
            self._table(self[kind], self._odds_ratios and kind == "coefficients")
            for kind in ("coefficients", "hyperparameters", "contrasts")
            if self[kind]
        ]
        head = f"<p>{_as_html(opening)}<br><code>{_as_html(self['formula'])}</code></p>"
        return f"{head}{''.join(tables)}<pre>{_as_html(diagnostics)}</pre><p><b>{_as_html(verdict)}</b></p>"

    def _table(self, rows: list[dict[str, Any]], odds_ratios: bool) -> str:
        ends = {"lower": f"{50 * (1 - self['interval']):.6g}%", "upper": f"{50 * (1 + self['interval']):.6g}%"}
        shown = {"median": "odds ratio", **ends} if odds_ratios else {"mean": "mean", "sd": "sd", **ends}
        lines = ["".join(f"<th>{heading}</th>" for heading in ("", *shown.values(), f"P(&gt;{int(odds_ratios)})"))]
        for row in rows:
            cells = "".join(f"<td>{np.exp(row[key]) if odds_ratios else row[key]:.4g}</td>" for key in shown)
            lines.append(f"<th>{_as_html(row['name'])}</th>{cells}<td>{row['p_positive']:.3f}</td>")
        return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _as_html(text: str) -> str:
    """A notebook would typeset what lies between dollar signs, unless they are in elements of their own."""
    return html.escape(text).replace("$", "<span>$</span>")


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
