"""What the benchmarks share: where things are, the public data sets, and a report that fails on a missed target."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent


class Dataset(NamedTuple):
    file: str
    target: str
    separator: str = ","


DATASETS = {
    "pima": Dataset("pima532.csv", "type"),
    "german": Dataset("german_categorical.csv", "bad"),
    "bank": Dataset("bank.csv", "y", ";"),
    "wdbc": Dataset("breast_wdbc.csv", "malignant"),
    "sonar": Dataset("sonar.csv", "rock"),
    "spambase": Dataset("spambase.csv", "spam"),
    "musk": Dataset("musk1.csv", "musk"),
    "ovarian": Dataset("ovarian.csv", "y"),
    "wells": Dataset("wells.csv", "switched"),
    "endometrial": Dataset("endometrial.csv", "HG"),
    "eeg": Dataset("eeg.csv", "eyeDetection"),
    "skin": Dataset("skin.csv", "skin"),
}


def parser(description: str | None, default_names: Sequence[str] = ()) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if default_names:
        made.add_argument("names", nargs="*", default=list(default_names))
    made.add_argument("--device", default="cpu")
    made.add_argument("--logis", type=Path, default=ROOT / "build/logis", help="the command")
    made.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="holds data/ and yardstick/")
    return made


def read(name: str, shared: Path) -> tuple[Any, Any]:
    import pandas as pd

    dataset = DATASETS[name]
    frame = pd.read_csv(shared / "data" / dataset.file, sep=dataset.separator)
    return frame.drop(columns=dataset.target), frame[dataset.target]


def workload(name: str, shared: Path) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return a standardised design whose first column is ones, and its outcomes. A name may be ROWSxCOEFFICIENTS."""
    sys.path.insert(0, str(shared / "yardstick"))
    import workloads

    x, y = workloads.make(*(workloads.SHAPES.get(name) or map(int, name.split("x"))))
    return x, y


def seconds(action: Callable[[], object], repeats: int = 5) -> float:
    """The median of some runs, after one that is not counted."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


class Finished(NamedTuple):
    output: str
    seconds: float
    peak_bytes: int


def run(*command: object, environment: dict[str, str] | None = None, statuses: Sequence[int] = (0,)) -> Finished:
    """Run a whole process. A peer's BLAS is left to choose its own kernels."""
    free = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    with tempfile.NamedTemporaryFile("r") as peak:
        words = ["/usr/bin/time", "--format=%M", f"--output={peak.name}", *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(words, capture_output=True, text=True, env=free | (environment or {}), check=False)
        elapsed = time.perf_counter() - start
        if done.returncode not in statuses:
            sys.exit(f"{command} exited {done.returncode}: {done.stderr[-2000:]}")
        return Finished(done.stdout, elapsed, 1024 * int(peak.read().split()[-1]))


class Report:
    """Prints each figure beside its target. NaN meets no target."""

    def __init__(self) -> None:
        self.missed = 0

    def line(
        self, label: str, value: float, low: float | None = None, high: float | None = None, note: str = ""
    ) -> None:
        met = (low is None or value >= low) and (high is None or value <= high)
        bounds = " and ".join(
            f"{word} {bound:g}" for word, bound in (("at least", low), ("at most", high)) if bound is not None
        )
        target = f"{'ok' if met else 'MISSED'}: {bounds}" if bounds else ""
        print(f"{label:<58}{value:>10.3g}  {target:<34}{note}".rstrip(), flush=True)
        self.missed += not met

    def finish(self) -> None:
        sys.exit(f"{self.missed} targets missed" if self.missed else 0)
