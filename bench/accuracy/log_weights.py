"""The error of the log weights, against the same draws in double, on the tables of --cases and every workload."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import logis
from bench import common, inputs

DRAWS = 2048
SMOOTHED = 200  # the largest weights are replaced by a fit, so they say nothing of arithmetic


def errors(fast: Any, exact: Any) -> tuple[Any, str]:
    (_, weights), (_, exact_weights) = fast.posterior_draws(), exact.posterior_draws()
    kept = np.argsort(exact_weights)[:-SMOOTHED]
    kept = kept[exact_weights[kept] > 1e-300]
    gaps = np.log(weights[kept] / exact_weights[kept]) + fast.log_evidence_ - exact.log_evidence_
    return gaps, f"{fast.summary()['precision']}, {fast.summary()['kernel']}"


def main() -> None:
    parser = common.parser(__doc__, ["files", "small", "medium", "tall", "wide", "huge"])
    parser.add_argument("--kernel", default="auto")
    options = parser.parse_args()
    warnings.simplefilter("ignore", logis.UnreliableFitWarning)
    common_options = {"method": "is", "draws": DRAWS, "device": options.device, "kernel": options.kernel}
    report = common.Report()

    def show(name: str, fast: Any, exact: Any) -> None:
        gaps, route = errors(fast, exact)
        report.line(f"{name}: spread", gaps.std(), high=0.005, note=route)
        report.line(f"{name}: offset", abs(gaps.mean()), high=0.01)

    def fit_file(case: dict[str, Any], precision: str, path: Path) -> Any:
        flags = case["flags"][: case["flags"].index("--method")] if "--method" in case["flags"] else case["flags"]
        flags = flags + [f"--{name}={value}" for name, value in (common_options | {"precision": precision}).items()]
        common.run(options.logis, "fit", case["file"], *flags, "-o", path, statuses=(0, 3))
        return logis.BayesianLogisticRegression.load(path)

    for name in options.names:
        if name != "files":
            x, y = inputs.workload(name)
            fits = [
                logis.BayesianLogisticRegression(precision=p, **common_options).fit(x, y) for p in ("auto", "double")
            ]
            show(name, *fits)
            continue
        with tempfile.TemporaryDirectory() as folder:
            for file, case in {case["file"]: case for case in common.cases(options)}.items():
                show(
                    file.name, *(fit_file(case, precision, Path(folder) / "model") for precision in ("auto", "double"))
                )
    report.finish()


if __name__ == "__main__":
    main()
