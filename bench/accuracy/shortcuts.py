"""Scores from a row's two moments against those from all the draws, on each table's rows and ten times as far out."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import logis
from bench import common, inputs

ROWS = 20_000


def compare(name: str, model: Any, x: Any, report: common.Report) -> None:
    """`x` has a column for each coefficient after the intercept."""
    rows = np.vstack([x[:ROWS], x.mean(0) + 10 * (x[:ROWS] - x.mean(0))])
    found, exact = (
        model.set_params(precision=each).predict_posterior(rows, interval=0.9) for each in ("auto", "double")
    )
    report_errors(name, found, exact, report)


def report_errors(name: str, found: Any, exact: Any, report: common.Report) -> None:
    # Beyond these, a double cannot tell p from one, or a float its sd from zero.
    kept = exact["sd"] > np.maximum(1e-12 * exact["p"], 1e-30)
    errors = {
        key: np.max(np.abs(found[key] - exact[key])[kept] / exact["sd"][kept]) for key in ("p", "sd", "lower", "upper")
    }
    report.line(f"{name}: p, in sds", errors["p"], high=0.01)
    report.line(f"{name}: sd, relative", errors["sd"], high=0.02)
    report.line(f"{name}: an interval's end, in sds", max(errors["lower"], errors["upper"]), high=0.05)


def compare_file(case: dict[str, Any], options: Any, report: common.Report) -> None:
    import pandas as pd

    with tempfile.TemporaryDirectory() as folder:
        common.run(options.logis, "fit", case["file"], *case["flags"], "-o", Path(folder, "model"), statuses=(0, 3))
        model = logis.BayesianLogisticRegression.load(Path(folder, "model"))
    if "libsvm" in case["flags"]:
        from sklearn.datasets import load_svmlight_file

        rows = pd.DataFrame(load_svmlight_file(str(case["file"]))[0][:ROWS].toarray()).rename(
            columns=lambda j: f"V{j + 1}"
        )
    elif "--no-header" in case["flags"]:
        rows = pd.read_csv(case["file"], header=None, nrows=ROWS, skipinitialspace=True).rename(
            columns=lambda j: f"V{j + 1}"
        )
    else:
        rows = pd.read_csv(case["file"], nrows=ROWS, sep=None, engine="python", na_values=" ")
    numbers = [name for name in rows.select_dtypes("number") if name in list(model.coef_names_)]
    far = rows.assign(**{str(name): rows[name].mean() + 10 * (rows[name] - rows[name].mean()) for name in numbers})
    both = pd.concat([rows, far])
    found, exact = (
        model.set_params(precision=each).predict_posterior(both, interval=0.9) for each in ("auto", "double")
    )
    report_errors(case["name"], found, exact, report)


def main() -> None:
    options = common.parser(__doc__, ["files", "medium", "tall", "plain", "rare", "outliers", "dummies"]).parse_args()
    warnings.simplefilter("ignore")
    report = common.Report()
    for name in options.names:
        for case in common.cases(options) if name == "files" else []:
            compare_file(case, options, report)
        if name != "files":
            x, y = inputs.workload(name)
            compare(name, logis.BayesianLogisticRegression().fit(x, y), x, report)
    report.finish()


if __name__ == "__main__":
    main()
