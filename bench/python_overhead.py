"""What Python adds to a fit, and the whole posterior beside scikit-learn's point estimate."""

import statistics
import time

import common
from sklearn.linear_model import LogisticRegression

import logis


def main() -> None:
    options = common.parser(__doc__).parse_args()
    report = common.Report()
    model = logis.BayesianLogisticRegression(device=options.device)

    x, y = common.workload("medium", options.shared)
    shares = []
    for _ in range(30):
        start = time.perf_counter()
        model.fit(x[:, 1:], y)
        shares.append((time.perf_counter() - start) / model.summary()["seconds"]["total"] - 1)
    report.line("medium: what Python adds to a fit, in percent", 100 * statistics.median(shares), high=5)

    x, y = common.workload("tall", options.shared)
    features = x[:, 1:].copy()
    ours = common.seconds(lambda: model.fit(features, y), 3)
    theirs = {
        solver: common.seconds(lambda solver=solver: LogisticRegression(C=2.5**2, solver=solver).fit(features, y), 3)  # type: ignore[misc]
        for solver in ("lbfgs", "newton-cholesky")
    }
    note = f"logis {ours:.3g} s, " + ", ".join(f"{solver} {seconds:.3g} s" for solver, seconds in theirs.items())
    report.line(
        "tall: scikit-learn's point estimate / the posterior",
        min(theirs.values()) / ours,
        None if options.device == "cpu" else 10,
        note=note,
    )
    report.finish()


if __name__ == "__main__":
    main()
