"""Fit and prediction beside the yardstick's PyTorch, JAX and NumPy scripts: equal draws, from host arrays, warm."""

import json
import sys
import warnings
from typing import Any

import common
import numpy as np

import logis

FIT_DRAWS = 16384
PREDICT_DRAWS = 4096


def peer_times(peers: list[str], name: str, options: Any) -> dict[str, float]:
    environment = {
        "DRAWS": str(options.draws),
        "PREDICT_ROWS": str(options.predict_rows),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    if options.device == "cpu":
        environment |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    script = options.shared / "yardstick/peers.py"
    return {
        peer: json.loads(common.run(options.peer_python, script, peer, name, environment=environment).output)["s"]
        for peer in peers
    }


def estimator(size: int, draws: int, device: str, kernel: str = "auto") -> Any:
    """The peers' own model and proposal."""
    return logis.BayesianLogisticRegression(
        method="is", df=max(8, 4 * size), draws=draws, prior_scaling="none", device=device, kernel=kernel
    )


def compare(report: common.Report, label: str, ours: float, theirs: dict[str, float], target: float | None) -> None:
    times = ", ".join(f"{peer} {seconds:.3g} s" for peer, seconds in theirs.items())
    report.line(
        f"{label}: fastest peer / logis", min(theirs.values()) / ours, target, note=f"logis {ours:.3g} s, {times}"
    )


def measure(report: common.Report, name: str, options: Any) -> None:
    x, y = common.workload(name, options.shared)
    features, on_cpu = x[:, 1:], options.device == "cpu"
    model = estimator(x.shape[1], options.draws, options.device)
    ours = common.seconds(lambda: model.fit(features, y), 3)
    if not model.reliable_ and name != "wide":
        sys.exit(f"{name}: {model.summary()['verdict']}")
    peers = peer_times(options.peers or (["jax-is", "numpy-is", "torch-is"] if on_cpu else ["torch-is"]), name, options)
    compare(
        report, f"{name}, fit", ours, peers, ({"medium": 6, "tall": 6} if on_cpu else {"tall": 3, "huge": 3}).get(name)
    )

    for kernel in ["auto"] if on_cpu else ["fused", "gemm"]:
        timed = estimator(x.shape[1], options.draws, options.device, kernel)
        stage = min(timed.fit(features, y).summary()["seconds"]["log_weights"] for _ in range(3))
        target = {("tall", "fused"): 3000, ("tall", "gemm"): 600, ("wide", "gemm"): 600}.get((name, kernel))
        report.line(
            f"{name}, log weights, kernel {kernel}: billion pairs a second",
            len(y) * options.draws / stage / 1e9,
            target,
        )

    model = estimator(x.shape[1], PREDICT_DRAWS, options.device).fit(features, y)
    rows = np.resize(x.astype(np.float32), (options.predict_rows, x.shape[1]))[:, 1:]
    draws, weights = model.posterior_draws()
    expected = 1 / (1 + np.exp(-draws[:, 0] - rows[:200] @ draws[:, 1:].T)) @ weights
    np.testing.assert_allclose(model.predict_posterior(rows[:200])["p"], expected, rtol=1e-3, equal_nan=False)
    ours = common.seconds(lambda: model.predict_posterior(rows), 3)
    peers = peer_times(["torch-predict", "numpy-predict"] if on_cpu else ["torch-predict"], name, options)
    compare(report, f"{name}, prediction", ours, peers, (6 if on_cpu else 5) if name in ("medium", "tall") else None)


def main() -> None:
    parser = common.parser(__doc__, ["small", "medium", "tall", "wide"])
    parser.add_argument("--peer-python", default=sys.executable, help="one that has PyTorch, JAX and SciPy")
    parser.add_argument("--peers", nargs="+", help="only these, for the fit")
    parser.add_argument("--draws", type=int, default=FIT_DRAWS)
    parser.add_argument("--predict-rows", type=int)
    options = parser.parse_args()
    options.predict_rows = options.predict_rows or (500_000 if options.device == "cpu" else 10_000_000)
    warnings.simplefilter("ignore", logis.UnreliableFitWarning)
    report = common.Report()
    for name in options.names:
        measure(report, name, options)
    report.finish()


if __name__ == "__main__":
    main()
