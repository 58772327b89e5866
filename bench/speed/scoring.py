"""`logis predict` from CSV to CSV beside a pandas and NumPy script with the same draws, and peak memory."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import logis
from bench import common, inputs

MILLION = 1_000_000


def score_with_pandas(model: str, data: str, output: str) -> None:
    draws, weights = (
        values.astype(np.float32) for values in logis.BayesianLogisticRegression.load(model).posterior_draws()
    )
    slopes = np.ascontiguousarray(-draws[:, 1:].T)
    with open(output, "w") as file:
        for index, chunk in enumerate(pd.read_csv(data, chunksize=100_000, dtype=np.float32)):
            moments = []
            for block in np.array_split(chunk.to_numpy(), max(len(chunk) // 128, 1)):
                p = 1 / (1 + np.exp(block @ slopes - draws[:, 0]))
                moments.append(np.column_stack([p @ weights, (p * p) @ weights]))
            mean, square = np.concatenate(moments).T
            pd.DataFrame({"p": mean, "sd": np.sqrt(np.maximum(square - mean**2, 0))}).to_csv(
                file, index=False, header=index == 0
            )


def write_tables(x: Any, y: Any, folder: Path) -> None:
    columns = {f"x{j}": column.round(5) for j, column in enumerate(x.T)}
    pa.csv.write_csv(pa.table(columns | {"y": y}), folder / "train.csv")
    pa.csv.write_csv(pa.table(columns), folder / "1.csv")
    with open(folder / "10.csv", "wb") as many:
        for copy in range(10):
            with open(folder / "1.csv", "rb") as one:
                many.write(one.readline() * (copy == 0))
                shutil.copyfileobj(one, many)


def run(options: Any, report: common.Report) -> None:
    on_cpu = options.device == "cpu"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tables(*inputs.workload(f"{MILLION}x55"), folder)

        def fit(model: str, *flags: object) -> tuple[common.Finished, float]:
            return common.run_for_peak(
                options.logis, "fit", folder / "train.csv", "--target", "y", "-o", folder / model, *flags
            )

        def predict(
            millions: int, *flags: object, model: str = "model", device: str = options.device
        ) -> tuple[float, float]:
            files = folder / model, folder / f"{millions}.csv", "-o", folder / "ours.csv"
            done, peak = common.run_for_peak(options.logis, "predict", *files, "--device", device, *flags)
            return done.seconds, peak

        done, peak = fit("model", "--device", options.device)
        allowed = 2 * 8 * 55 + 200  # two copies of the rows, and the program
        report.line(
            "fit of 1 million rows: peak MB", peak, high=allowed if on_cpu else None, note=f"{done.seconds:.3g} s"
        )

        (large, large_peak), (interval, _), (small, peak) = predict(10), predict(1, "--interval", 0.9), predict(1)
        files = folder / "model", folder / "1.csv", folder / "theirs.csv"
        peer = common.run(sys.executable, "-m", __name__, *files, environment=common.PEER_ALLOCATOR)
        gaps = pd.read_csv(folder / "ours.csv").p - pd.read_csv(folder / "theirs.csv").p
        common.require("scoring: error", np.abs(gaps.to_numpy()).max(), 2e-5)
        report.line("scoring 10 million rows: peak MB", large_peak, high=1000, note=f"{large:.3g} s")
        report.line("scoring 1 million rows: peak MB", peak, high=1000, note=f"{small:.3g} s")
        report.line("pandas and NumPy / logis, 1 million rows", peer.seconds / small, 5, note=f"{peer.seconds:.3g} s")
        report.headlines["logis predict, CSV to CSV: pandas and NumPy"] = peer.seconds / small
        report.line("with --interval / without", interval / small, high=3)

        fit("trivial", "--method", "laplace", "--draws", 2)
        floor, _ = predict(10, model="trivial", device="cpu")
        report.line("scoring / reading and writing alone", large / floor, high=None if on_cpu else 1.3)


if __name__ == "__main__":
    score_with_pandas(*sys.argv[1:])
