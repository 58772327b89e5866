"""`logis predict` from CSV to CSV beside a pandas and NumPy script with the same draws, and peak memory."""

import shutil
import sys
import tempfile
from pathlib import Path

import common
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import logis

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


def main() -> None:
    options = common.parser(__doc__).parse_args()
    report = common.Report()
    x, y = common.workload(f"{MILLION}x55", options.shared)
    with tempfile.TemporaryDirectory() as name:
        folder, device = Path(name), ("--device", options.device)
        columns = {f"x{j}": x[:, j].round(5) for j in range(1, 55)}
        pa.csv.write_csv(pa.table(columns | {"y": y}), folder / "train.csv")
        pa.csv.write_csv(pa.table(columns), folder / "1.csv")
        with open(folder / "10.csv", "wb") as many:
            for copy in range(10):
                with open(folder / "1.csv", "rb") as one:
                    many.write(one.readline() * (copy == 0))
                    shutil.copyfileobj(one, many)

        fit = common.run(options.logis, "fit", folder / "train.csv", "--target", "y", "-o", folder / "model", *device)
        allowed = (
            2 * 8 * 55 * (MILLION + logis.BayesianLogisticRegression.load(folder / "model").summary()["draws"]) + 200e6
        )
        report.line(
            "fit of 1 million rows: peak MB",
            fit.peak_bytes / 1e6,
            high=allowed / 1e6 if options.device == "cpu" else None,
            note=f"{fit.seconds:.3g} s",
        )

        def predict(millions: int, *flags: object, model: str = "model") -> common.Finished:
            return common.run(
                options.logis,
                "predict",
                folder / model,
                folder / f"{millions}.csv",
                "-o",
                folder / "ours.csv",
                *(flags or device),
            )

        large, interval, small = predict(10), predict(1, "--interval", 0.9, *device), predict(1)
        peer = common.run(sys.executable, __file__, "--peer", folder / "model", folder / "1.csv", folder / "theirs.csv")
        np.testing.assert_allclose(
            pd.read_csv(folder / "ours.csv").p, pd.read_csv(folder / "theirs.csv").p, atol=2e-5, equal_nan=False
        )
        report.line(
            "scoring 10 million rows: peak MB", large.peak_bytes / 1e6, high=1000, note=f"{large.seconds:.3g} s"
        )
        report.line("scoring 1 million rows: peak MB", small.peak_bytes / 1e6, high=1000, note=f"{small.seconds:.3g} s")
        report.line(
            "pandas and NumPy / logis, 1 million rows", peer.seconds / small.seconds, 5, note=f"{peer.seconds:.3g} s"
        )
        report.line("with --interval / without", interval.seconds / small.seconds, high=3)

        common.run(
            options.logis,
            "fit",
            folder / "train.csv",
            "--target",
            "y",
            "--method",
            "laplace",
            "--draws",
            2,
            "-o",
            folder / "trivial",
        )
        floor = predict(10, "--device", "cpu", model="trivial")
        report.line(
            "scoring / reading and writing alone",
            large.seconds / floor.seconds,
            high=None if options.device == "cpu" else 1.3,
        )
    report.finish()


if __name__ == "__main__":
    score_with_pandas(*sys.argv[2:]) if sys.argv[1:2] == ["--peer"] else main()
