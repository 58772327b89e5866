"""Multilevel fits as whole commands, beside peers that are timed without their start or their reading."""

import json
import statistics
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import logis
from bench import common
from bench.grouped_inputs import LARGE, PUBLIC, SLOPES, Grouped, public_file, simulated

DRAW_RATE_TARGETS = {"cbpp": 150, "contraception": 500, "toenail": 500, "verbagg": 500, "guimmun": 500}
WITH_GPBOOST = ("verbagg", "election88", "insteval")
SEEDS = range(1, 6)
SCORED_ROWS = 300_000
FEW_ROWS = 100  # a flat model of so few is too uncertain to score from two moments


def time_in_r(package: str, path: Path, table: Grouped) -> tuple[float, float]:
    """Return the seconds and the effective draws."""
    outcome = f"cbind({table.outcome}, {table.trials} - {table.outcome})" if table.trials else table.outcome
    words = Path(__file__).with_name("multilevel.R"), package, path, f"{outcome} ~ {table.right_side}"
    seconds, size = map(float, common.run("Rscript", *words, environment=common.PEER_ALLOCATOR).output.split()[-2:])
    return seconds, size


def time_gpboost(frame: Any, table: Grouped) -> float:
    import gpboost

    x = pd.get_dummies(frame[table.columns], drop_first=True).assign(ones=1).to_numpy(float)
    levels = np.column_stack([frame.groupby(grouping.split(":")).ngroup() for grouping in table.groupings])
    y = (frame[table.outcome] == frame[table.outcome].max()).to_numpy(float)
    return common.timed(lambda: gpboost.GPModel(group_data=levels, likelihood="bernoulli_logit").fit(y=y, X=x))[0]


def run(options: Any, report: common.Report) -> None:
    ratios = []
    for name in common.chosen(list(PUBLIC), options):
        table, path = PUBLIC[name], public_file(name, options)
        if path is None:
            continue
        runs = [common.run(options.logis, "fit", path, *table.flags, "--seed", seed, "--json") for seed in SEEDS]
        ours = statistics.median(run.seconds for run in runs)
        theirs = {package: time_in_r(package, path, table)[0] for package in ("lme4", "glmmTMB")}
        if name in WITH_GPBOOST:
            theirs["GPBoost"] = time_gpboost(pd.read_csv(path), table)
        ratios.append(min(theirs.values()) / ours)
        times = ", ".join(f"{peer} {seconds:.3g} s" for peer, seconds in theirs.items())
        report.line(f"{name}: fastest point estimate / logis", ratios[-1], 1, note=f"logis {ours:.3g} s, {times}")
        if name in DRAW_RATE_TARGETS:
            seconds, size = time_in_r("rstanarm", path, table)
            rate = statistics.median(json.loads(run.output)["ess"] / run.seconds for run in runs)
            label, note = f"{name}: effective draws a second, logis / rstanarm", f"{seconds:.3g} s for {size:.0f}"
            report.line(label, rate / (size / seconds), DRAW_RATE_TARGETS[name], note=note)
    if ratios:
        report.line("fastest point estimate / logis, geometric mean", statistics.geometric_mean(ratios), 3)


def report_prediction(frame: Any, model_file: Path, report: common.Report, name: str) -> None:
    rows = frame[:SCORED_ROWS]
    grouped = logis.BayesianLogisticRegression.load(model_file)
    flat = logis.BayesianLogisticRegression(target="y", features=list(SLOPES)).fit(frame)
    by_draws = logis.BayesianLogisticRegression(target="y", features=list(SLOPES)).fit(frame[:FEW_ROWS])
    ours = common.seconds(partial(grouped.predict_posterior, rows))
    for label, model in ("without", flat), ("without, by draws", by_draws):
        without = common.seconds(partial(model.predict_posterior, rows))
        report.line(
            f"{name}: prediction with two groupings / {label}",
            ours / without,
            high=2,
            note=f"{ours:.3g} s and {without:.3g} s",
        )


def run_large(options: Any, report: common.Report) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, model_file = Path(folder) / "table.parquet", Path(folder) / "model"
        for name in common.chosen(list(LARGE), options):
            frame, table = simulated(1_000_000, LARGE[name]), Grouped("y", list(SLOPES), list(LARGE[name]))
            frame.to_parquet(path)
            done, megabytes = common.run_for_peak(options.logis, "fit", path, *table.flags, "--json", "-o", model_file)
            for found, (_, sd) in zip(json.loads(done.output)["hyperparameters"], LARGE[name].values(), strict=True):
                report.line(
                    f"{name}: {found['name']} from the truth, in sds", abs(found["mean"] - sd) / found["sd"], high=4
                )
            theirs = time_gpboost(frame, table)
            report.line(
                f"{name}: GPBoost / logis", theirs / done.seconds, 1, note=f"{theirs:.3g} s and {done.seconds:.3g} s"
            )
            report.line(f"{name}: peak MB", megabytes, high=4000)
            report.line(f"{name}: MB of the model file", model_file.stat().st_size / 1e6, high=500)
            report_prediction(frame, model_file, report, name)
        if common.chosen(["category"], options):
            simulated(100_000, {"kind": (2_000, 1.0)}).to_parquet(path)
            seconds = common.run(options.logis, "fit", path, "--target", "y", "--categorical", "kind").seconds
            report.line("a category of 2,000 levels in 100,000 rows: seconds", seconds, high=3)
