"""Pareto k, smoothed weights and LOO beside R's loo package on the same input; and R's posterior on saved draws."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.special import log_expit

import logis
from bench import common


def main() -> None:
    options = common.parser(__doc__, ["pima", "wells", "sonar"]).parse_args()
    report = common.Report()
    for seed, name in enumerate(options.names):
        X, y = common.read(name)
        model = logis.BayesianLogisticRegression(device=options.device, precision="double").fit(X, y)
        loo, (draws, weights) = model.loo(), model.posterior_draws()
        logits = (draws[:, 0] + X.to_numpy() @ draws[:, 1:].T) * np.where(y == model.positive_, 1, -1)[:, None]
        sample = logis.importance_sample(logis.Normal(0, 1 + 2 * seed).log_density, logis.Normal(0.2, 1))
        with tempfile.TemporaryDirectory() as path:
            folder = Path(path)
            for file, values in {
                "log_weights": sample.log_weights,
                "draw_weights": weights,
                "log_likelihood": log_expit(logits),
            }.items():
                np.ascontiguousarray(values).tofile(folder / file)
            model.save(folder / "model")
            common.run(options.logis, "summary", folder / "model", "--save-draws", folder / "draws.csv")
            common.run("Rscript", common.ROOT / "bench/accuracy/loo.R", folder)
            smoothed, left_out, means = (np.fromfile(folder / file) for file in ("smoothed", "left_out", "means"))

        their_k, their_elpd = left_out.reshape(2, -1)
        has_tail = loo.pareto_k != 0  # where the ratios are equal to rounding, logis says 0 and R fits the rounding
        coefficients = model.summary()["coefficients"]
        report.line(f"k = {sample.pareto_k:.2f}: difference in k", abs(smoothed[0] - sample.pareto_k), high=1e-8)
        report.line(
            f"k = {sample.pareto_k:.2f}: largest relative difference in a weight",
            np.abs(smoothed[1:] / sample.weights - 1).max(),
            high=1e-8,
        )
        report.line(
            f"{name}: largest difference in a row's k", np.abs(their_k - loo.pareto_k)[has_tail].max(), high=1e-5
        )
        report.line(f"{name}: largest difference in a row's elpd", np.abs(their_elpd - loo.pointwise).max(), high=1e-5)
        gaps = [abs(mean - c["mean"]) / c["sd"] for mean, c in zip(means, coefficients, strict=True)]
        report.line(f"{name}: saved draws' means in R, largest gap in sds", np.max(gaps), high=0.06)
    report.finish()


if __name__ == "__main__":
    main()
