"""`effects` for ten columns beside a NumPy script with the same draws, and the command's peak memory."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import logis
from bench import common

ROWS = 100_000
BLOCK_ROWS = 128


def table_of(flags: int, rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 10))
    x[:, :flags] = x[:, :flags] > 0
    y = random.random(rows) < expit(x @ np.linspace(-0.5, 0.5, 10))
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def plain_numpy(x: Any, draws: Any, flags: int) -> Any:
    """As such scripts are usually written: predict on two changed copies for each column."""
    effects = np.zeros((x.shape[1], len(draws)))
    for block in np.array_split(x, len(x) // BLOCK_ROWS):
        for j in range(x.shape[1]):
            for sign in (1, -1):
                changed = block.copy()
                changed[:, j] = sign > 0 if j < flags else changed[:, j] + sign * 1e-4
                effects[j] += sign * expit(changed @ draws[:, 1:].T + draws[:, 0]).sum(0) / (1 if j < flags else 2e-4)
    return effects / len(x)


def tuned_numpy(x: Any, draws: Any, flags: int) -> Any:
    """In float, with one product for all the columns and the slopes in closed form."""
    effects, draws = np.zeros((x.shape[1], len(draws))), -np.ascontiguousarray(draws.T, dtype=np.float32)
    for block in np.array_split(x.astype(np.float32), len(x) // BLOCK_ROWS):
        negated = block @ draws[1:] + draws[0]
        p = 1 / (1 + np.exp(negated))
        effects[flags:] -= (p * (1 - p)).sum(0) * draws[1 + flags :]
        for j in range(flags):
            sign = 1 - 2 * block[:, j]
            effects[j] += sign @ (1 / (1 + np.exp(negated + np.outer(sign, draws[1 + j]))) - p)
    return effects / len(x)


def compare(label: str, flags: int, options: Any, report: common.Report) -> Any:
    table = table_of(flags, ROWS)
    model = logis.BayesianLogisticRegression(target="y", device=options.device).fit(table)
    draws, weights = model.posterior_draws()
    ours, found = common.seconds(lambda: model.effects(table)), model.effects(table)
    for script, least in ((plain_numpy, 20), (tuned_numpy, None)):
        theirs, values = common.timed(lambda script=script: script(table.values[:, :10].astype(float), draws, flags))  # type: ignore[misc]
        common.require(
            "the error of the effects, in sds", np.max(np.abs(values @ weights - found["mean"]) / found.sd), 0.05
        )
        report.line(
            f"{label}: {script.__name__} / logis", theirs / ours, least, note=f"{theirs:.3g} s and {ours:.3g} s"
        )
    return model


def run(options: Any, report: common.Report) -> None:
    compare("five flags and five numbers", 5, options, report)
    model = compare("ten numbers", 0, options, report)
    with tempfile.TemporaryDirectory() as name:
        model.save(Path(name, "model"))
        peaks = []
        for rows in (5 * ROWS, 25 * ROWS):
            table_of(0, rows).to_parquet(Path(name, "rows.parquet"), row_group_size=ROWS)
            words = ("effects", Path(name, "model"), Path(name, "rows.parquet"), "--device", options.device)
            peaks.append(common.run_for_peak(options.logis, *words)[1])
    report.line(
        "peak memory for five times the rows",
        peaks[1] / peaks[0],
        high=1.3,
        note=f"{peaks[0]:.0f} and {peaks[1]:.0f} MB",
    )
