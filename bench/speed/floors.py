"""Each stage's time over the least that the hardware's measured rates allow.

The GEMM is in single precision on a CPU and in half on a GPU. A mirrored couple counts as one product and one
exponential, which halves those floors.

On a CPU the longer tables compute few pairs, so they say nothing of the kernels.
"""

import json
import statistics
import sys
from functools import partial
from typing import Any

import numpy as np

from bench import common, inputs
from bench.speed.against_peers import FIT_DRAWS, estimator
from bench.speed.peers import PREDICT_DRAWS

GPU_PAIR_TARGETS = {"medium": 5000, "tall": 5000, "huge": 5000, "wide": 2000}


def run(options: Any, report: common.Report) -> None:
    on_cpu = options.device == "cpu"
    rates = json.loads(common.run(sys.executable, "-m", "bench.speed.rates", options.device).output)
    print("billions a second:", ", ".join(f"{name} {rate / 1e9:.3g}" for name, rate in rates.items()))

    def against_floors(label: str, seconds: float, couples: float, size: int, target: float | None) -> None:
        report.line(f"{label}: billion pairs a second", 2 * couples / seconds / 1e9, None if on_cpu else target)
        report.line(f"{label} / GEMM floor", seconds / (2 * couples * size / rates["gemm"]))
        report.line(f"{label} / exponentials' floor", seconds / (couples / rates["exp"]))

    for name in common.chosen(["small", "wide"] + ["medium", "tall", "huge"] * (not on_cpu), options):
        x, y = inputs.workload(name)
        rows, size = len(y), x.shape[1] + 1
        model = estimator(size, FIT_DRAWS, options.device)
        runs = [model.fit(x, y).summary()["seconds"] for _ in range(6)][1:]
        common.require(f"{name}: the audit's error", model.summary()["audit_error"], 0.005)
        seconds = {stage: statistics.median(run[stage] for run in runs) for stage, value in runs[0].items() if value}
        print(f"{name}:", ", ".join(f"{stage} {1e3 * value:.3g} ms" for stage, value in seconds.items()))
        one_pass = max(x.nbytes / rates["input"], rows * size**2 / rates["double gemm"])
        couples = rows * FIT_DRAWS / 2
        report.line("  checking and scaling / reading the rows once", seconds["prepare"] / (x.nbytes / rates["input"]))
        report.line("  Newton's method / one pass of it", seconds["laplace"] / one_pass)
        against_floors("  log weights", seconds["log_weights"], couples, size, GPU_PAIR_TARGETS.get(name))
        limit = 1.5 if on_cpu and name == "wide" else None
        report.line("  whole fit / GEMM floor", seconds["total"] / (2 * couples * size / rates["gemm"]), high=limit)

        model = estimator(size, PREDICT_DRAWS, options.device).fit(x, y)
        batch: Any = np.resize(x.astype(np.float32), (200_000 if on_cpu else 4_000_000, size - 1))
        if not on_cpu:
            import torch

            batch = torch.from_numpy(batch).to(options.device)
        scoring = common.seconds(partial(model.predict_posterior, batch))
        against_floors("  prediction", scoring, len(batch) * PREDICT_DRAWS / 2, size, 2000 if size <= 64 else None)
