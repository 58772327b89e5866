"""logis as a whole command, beside rstanarm without the start of R or the reading of the file.

For effective draws, logis is credited with its own least size and rstanarm with its median size.
"""

import json
import statistics
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import logis
from bench import common
from bench.speed.equal_error import Draws, Race, moments

TARGETS = {"pima": 50, "wells": 50, "sonar": 20, "spambase": 20, "musk": 20}


class Contest:
    def __init__(self, name: str, options: Any, scratch: Path) -> None:
        self._target, self._options, self._scratch = common.DATASETS[name][2], options, scratch
        self._path = common.dataset_file(name)

    def fit(self, *flags: object) -> common.Finished:
        return common.run(self._options.logis, "fit", self._path, "--target", self._target, *flags)

    def fit_same_prior(self, ess: int, seed: int) -> tuple[float, Draws]:
        seconds = self.fit("--prior-scaling", "sd", "--ess", ess, "--seed", seed, "-o", self._scratch).seconds
        return seconds, logis.BayesianLogisticRegression.load(self._scratch).posterior_draws()

    def rstanarm(self, algorithm: str) -> tuple[float, float, Draws]:
        mean, sd = moments(*self.fit_same_prior(4000, 1)[1])
        script = Path(__file__).with_name("rstanarm.R")
        words = script, self._path, self._target, algorithm, self._scratch
        done = common.run("Rscript", *words, environment=common.PEER_ALLOCATOR)
        draws = np.fromfile(self._scratch).reshape(-1, len(mean))
        common.require(f"rstanarm's {algorithm}: error", np.sqrt(np.mean(((draws.mean(0) - mean) / sd) ** 2)), 0.15)
        seconds, size = map(float, done.output.split()[-2:])
        return seconds, size, (draws, np.ones(len(draws)))


def run(options: Any, report: common.Report) -> None:
    for name in common.chosen(list(TARGETS), options):
        with tempfile.TemporaryDirectory() as folder:
            contest = Contest(name, options, Path(folder) / "scratch")
            theirs, size, draws = contest.rstanarm("sampling")
            runs = [contest.fit("--seed", seed, "--json") for seed in range(1, 32 if name == "pima" else 8)]
            ours = statistics.median(run.seconds for run in runs)
            rate = statistics.median(json.loads(run.output)["ess"] / run.seconds for run in runs)
            note = f"logis {ours:.3g} s; rstanarm {theirs:.3g} s for {size:.0f}"
            report.line(
                f"{name}: effective draws a second, logis / rstanarm", rate / (size / theirs), TARGETS[name], note=note
            )
            if name != "pima":
                continue
            race = Race(common.read(name)[0].to_numpy(), contest.fit_same_prior)
            optimizing, _, approximate = contest.rstanarm("optimizing")
            ours = common.seconds(partial(contest.fit, "--json"))
            for mode, seconds, found, target in (
                ("sampling", theirs, draws, 50),
                ("optimizing", optimizing, approximate, 5),
            ):
                report.line(
                    f"pima: rstanarm's {mode} / logis", seconds / ours, target, note=f"{seconds:.3g} s and {ours:.3g} s"
                )
                report.headlines[f"logis fit on pima: rstanarm, {mode}"] = seconds / ours
                race.report(report, f"pima: {mode}", seconds, [found])
