"""A fit that is streamed from Parquet, and one that Dask spreads over workers: time, memory and traffic."""

import json
import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import dask.array as da
import numpy as np
import pyarrow as pa
import pyarrow.parquet
from distributed import Client, LocalCluster, wait

import logis.dask
from bench import common, inputs
from logis import _core

PARTITIONS = 2
Ask = Callable[[bytes], Iterable[bytes]]


def streamed(options: Any, report: common.Report) -> None:
    x, y = inputs.workload("huge")
    times = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.parquet"
        for rows, memory in (len(y) // 10, "256MiB"), (len(y), "512MiB"):
            columns = {f"x{j}": x[:rows, j].astype(np.float32) for j in range(x.shape[1])}
            pa.parquet.write_table(pa.table(columns | {"y": y[:rows]}), path, use_dictionary=False)
            flags = ("--target", "y", "--memory", memory, "--device", options.device, "--json")
            done, peak = common.run_for_peak(options.logis, "fit", path, *flags)
            times.append(done.seconds)
            note = f"{done.seconds:.3g} s, {json.loads(done.output)['draws']} draws"
            report.line(f"{rows} rows streamed in {memory}: peak MB", peak, high=1000, note=note)
    report.line("time for ten times the rows", times[1] / times[0], high=11)


def traffic_of(fit: Callable[[], object]) -> tuple[int, int]:
    """Return the round trips, and the bytes to and from one partition."""
    fit_parts, sizes = _core.fit_parts, []

    def counting(names: list[str], ask: Ask, options: _core.Options) -> _core.Model:
        def counted(request: bytes) -> Iterator[bytes]:
            replies = list(ask(request))
            sizes.append(len(request) + len(replies[0]))
            yield from replies

        return fit_parts(names, counted, options)

    with mock.patch.object(_core, "fit_parts", counting):
        fit()
    return len(sizes), sum(sizes)


def distributed(options: Any, report: common.Report) -> None:
    x, y = inputs.workload("4000037x55")
    rows = -(-len(y) // PARTITIONS)
    expected = logis.BayesianLogisticRegression().fit(x, y).log_evidence_
    target = 1.7 if options.device == "cpu" else None  # workers would share the one GPU

    def measure(workers: int) -> list[float]:
        cluster = LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address=None, memory_limit=0)
        with cluster, Client(cluster) as client:
            held = client.persist([da.from_array(x, (rows, -1)), da.from_array(y, rows)])
            wait(held)
            classifier = partial(logis.dask.BayesianLogisticRegression, device=options.device)
            models = [classifier(method="laplace"), classifier()]
            if workers == 1:
                trips, size = traffic_of(lambda: models[1].fit(*held))
                report.line("default fit: round trips", trips, note=f"{size} bytes to and from each partition")
            times = [common.seconds(partial(model.fit, *held)) for model in models]
            for model in models:
                common.require("Dask: error in the evidence", abs(model.log_evidence_ - expected), 0.02)
            return times

    for label, one, two in zip(("Laplace", "default fit"), measure(1), measure(2), strict=True):
        report.line(f"two workers over one, {label}", one / two, target, note=f"{one:.3g} s and {two:.3g} s")


def run(options: Any, report: common.Report) -> None:
    warnings.filterwarnings("ignore", "Sending large graph")
    streamed(options, report)
    with mock.patch.dict(os.environ):  # a LocalCluster sets OMP_NUM_THREADS=1 here, for every later command
        distributed(options, report)
