"""Fit and prediction beside PyTorch, JAX, NumPy and NumPyro scripts: from host arrays, warm."""

import pickle
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

import logis
from bench import common, inputs
from bench.speed.equal_error import Draws, Race
from bench.speed.peers import PREDICT_DRAWS, degrees_of_freedom

FIT_DRAWS = 16384
CPU_FIT_TARGETS = {"small": 8, "medium": 8, "tall": 8, "wide": None}
GPU_FIT_TARGETS = {"small": 3, "medium": 3, "tall": 6, "wide": 6, "huge": 6}


def run_peer(peer: str, name: str, size: int, options: Any) -> tuple[float, list[Any]]:
    """Return its warm seconds and its answers."""
    environment = common.PEER_ALLOCATOR | {"PYTHONDONTWRITEBYTECODE": "1"}
    if options.device == "cpu":
        environment |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
    else:  # so that a peer which cannot use the GPU fails
        environment |= {"JAX_PLATFORMS": "cuda", "PEER_NEEDS_GPU": "1"}
    with tempfile.NamedTemporaryFile() as out:
        common.run(sys.executable, "-m", "bench.speed.peers", peer, name, size, out.name, environment=environment)
        seconds, answers = pickle.loads(Path(out.name).read_bytes())
    return statistics.median(seconds[1:]), answers


def estimator(size: int, draws: int, device: str, **parameters: Any) -> Any:
    """The peers' own model and proposal."""
    return logis.BayesianLogisticRegression(
        method="is", df=degrees_of_freedom(size), draws=draws, prior_scaling="none", device=device, **parameters
    )


def compare(report: common.Report, label: str, ours: float, theirs: dict[str, float], target: float | None) -> float:
    times = ", ".join(f"{peer} {seconds:.3g} s" for peer, seconds in theirs.items())
    ratio = min(theirs.values()) / ours
    report.line(f"{label}: fastest peer / logis", ratio, target, note=f"logis {ours:.3g} s, {times}")
    return ratio


def default_fit(x: Any, y: Any, device: str, ess: int, seed: int) -> tuple[float, Draws]:
    model = logis.BayesianLogisticRegression(prior_scaling="none", ess=ess, random_state=seed, device=device)
    return common.timed(lambda: model.fit(x, y))[0], model.posterior_draws()


def run_fits(options: Any, report: common.Report) -> None:
    on_cpu = options.device == "cpu"
    targets: dict[str, Any] = CPU_FIT_TARGETS if on_cpu else GPU_FIT_TARGETS
    for name in common.chosen(list(targets), options):
        x, y = inputs.workload(name)
        race = Race(x, partial(default_fit, x, y, options.device))
        names = ["jax-is", "numpy-is", "torch-is"] if on_cpu else ["torch-is"]
        peers = {peer: run_peer(peer, name, FIT_DRAWS, options) for peer in names}
        model = estimator(x.shape[1] + 1, FIT_DRAWS, options.device)
        ours = common.seconds(partial(model.fit, x, y))
        for who, answers in {"logis": [model.posterior_draws()], **{peer: peers[peer][1] for peer in names}}.items():
            common.require(f"{name}, {who}: error", race.errors(answers).max(), 0.05)
        times = {peer: seconds for peer, (seconds, _) in peers.items()}
        report.headlines[f"fit of {name}, equal draws: PyTorch, JAX or NumPy"] = compare(
            report, f"{name}, equal draws", ours, times, targets[name]
        )
        fastest = min(names, key=times.__getitem__)
        race.report(report, f"{name}: {fastest}", *peers[fastest])

        if name in (("small", "medium") if on_cpu else ("tall",)):  # on two cores, NUTS needs many minutes for tall
            seconds, answers = run_peer("nuts", name, 4000, options)
            ratio = model.summary()["ess"] / ours / (answers[0][2] / seconds)
            report.line(
                f"{name}: effective draws a second, logis / nuts",
                ratio,
                None if on_cpu else 1000,
                note=f"nuts {seconds:.3g} s",
            )
            report.headlines[f"fit of {name}, equal error: NumPyro's NUTS"] = race.report(
                report, f"{name}: nuts", seconds, answers[:1]
            )


def time_prediction(name: str, model: Any, rows: Any) -> float:
    draws, weights = model.posterior_draws()
    expected = expit(draws[:, 0] + rows[:200] @ draws[:, 1:].T) @ weights
    common.require(f"{name}: error", np.abs(model.predict_posterior(rows[:200])["p"] - expected).max(), 1e-4)
    return common.seconds(partial(model.predict_posterior, rows))


def run_predictions(options: Any, report: common.Report) -> None:
    on_cpu = options.device == "cpu"
    count = 300_000 if on_cpu else 10_000_000
    for name in common.chosen(["tiny", "small", "medium", "tall", "1501x64", "wide"], options):
        x, y = inputs.workload(name)
        model = estimator(x.shape[1] + 1, PREDICT_DRAWS, options.device).fit(x, y)
        rows = np.resize(x.astype(np.float32), (count, x.shape[1]))
        times = {}
        for peer in ["torch-predict", "numpy-predict"] if on_cpu else ["torch-predict"]:
            times[peer], (error, *_) = run_peer(peer, name, count, options)
            common.require(f"{name}, {peer}: error", error, 1e-4)
        target = 8 if x.shape[1] < 64 or not on_cpu else None
        ratio = compare(report, name, time_prediction(name, model, rows), times, target)
        if name in ("small", "tall"):
            report.headlines[f"prediction for {name}: PyTorch or NumPy"] = ratio
        if name in ("small", "1501x64"):  # SMC's draws have no mirror images to share the work with
            model.set_params(method="smc", df=None).fit(x, y)
            compare(report, f"{name}, from SMC", time_prediction(name, model, rows), times, target)
