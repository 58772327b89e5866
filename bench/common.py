"""What the benchmarks share: where things are, the public data sets, and a report that fails on a missed target."""

import argparse
import ctypes.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

ROOT = Path(__file__).resolve().parent.parent
Result = TypeVar("Result")


# The R package that ships each public table, its objects there, and the outcome. The packages credit the authors.
DATASETS = {
    "pima": ("MASS", "Pima.tr,Pima.te", "type"),
    "wells": ("rstanarm", "wells", "switch"),
    "sonar": ("mlbench", "Sonar", "Class"),
    "spambase": ("kernlab", "spam", "type"),
    "musk": ("kernlab", "musk", "Class"),
}


def parser(
    description: str | None, default_names: Sequence[str] = (), device: str | None = "cpu"
) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if default_names:
        made.add_argument("names", nargs="*", default=list(default_names), help=f"by default {' '.join(default_names)}")
    made.add_argument("--device", default=device)
    made.add_argument("--logis", type=Path, default=ROOT / "build/logis", help="the command")
    made.add_argument("--cases", type=Path, help="a folder of more tables: acceptance/cases.json and data/")
    return made


def dataset_file(name: str) -> Path:
    """Return a CSV file of a public table, which R writes the first time."""
    path, (package, objects, _) = ROOT / f"build/data/{name}.csv", DATASETS[name]
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        script = (
            f"data({objects}, package='{package}'); write.csv(rbind({objects}), commandArgs(TRUE), row.names=FALSE)"
        )
        run("Rscript", "-e", script, path)
    return path


def read(name: str) -> tuple[Any, Any]:
    import pandas as pd

    frame, target = pd.read_csv(dataset_file(name)), DATASETS[name][2]
    return frame.drop(columns=target), frame[target]


def cases(options: Any) -> list[dict[str, Any]]:
    """Return the `name`, `file` and `flags` of each table under --cases."""
    if not options.cases:
        print("skipped: the tables of --cases")
        return []
    listed = json.loads((options.cases / "acceptance/cases.json").read_text())
    return [case | {"file": options.cases / "data" / case["file"]} for case in listed]


def chosen(names: Sequence[str], options: Any) -> list[str]:
    return [name for name in names if not options.inputs or name in options.inputs]


def require(label: str, error: float, limit: float) -> None:
    """A wrong answer is not worth timing."""
    if not error <= limit:
        sys.exit(f"{label} is {error:g}, over its limit of {limit:g}")


def require_reliable(label: str, model: Any) -> None:
    if model.reliable_ is False:
        sys.exit(f"{label}: {model.summary()['verdict']}")


def timed(action: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def repeat(action: Callable[[], Result], budget: float = 0.3, least: int = 2) -> tuple[list[float], list[Result]]:
    """Return the seconds and the result of each run. The first is cold; the others go on until the budget is spent."""
    runs, spent = [timed(action)], 0.0
    while len(runs) < least or (spent < budget and len(runs) < 2000):
        runs.append(timed(action))
        spent += runs[-1][0]
    return [run[0] for run in runs], [run[1] for run in runs]


def seconds(action: Callable[[], object]) -> float:
    """The median of the warm runs."""

    def forgetting() -> None:
        action()

    return statistics.median(repeat(forgetting, 2)[0][1:])


# Under glibc's allocator, a peer's temporaries fault their pages in anew, which can triple its time.
PEER_ALLOCATOR = {"LD_PRELOAD": library} if (library := ctypes.util.find_library("tcmalloc_minimal")) else {}


class Finished(NamedTuple):
    output: str
    seconds: float


def run(*command: object, environment: dict[str, str] | None = None, statuses: Sequence[int] = (0,)) -> Finished:
    """Run a whole process. A peer's BLAS is left to choose its own kernels, unless logis is held back too."""
    is_capped = "LOGIS_INSTRUCTION_SET" in os.environ
    free = {name: value for name, value in os.environ.items() if is_capped or not name.startswith("OPENBLAS_")} | (
        environment or {}
    )
    words = list(map(str, command))
    elapsed, done = timed(lambda: subprocess.run(words, capture_output=True, text=True, env=free, check=False))
    if done.returncode not in statuses:
        sys.exit(f"{words} exited {done.returncode}: {done.stderr[-2000:]}")
    return Finished(done.stdout, elapsed)


def run_for_peak(*command: object) -> tuple[Finished, float]:
    """Also return its peak megabytes. A direct child would be charged with those of this process."""
    with tempfile.NamedTemporaryFile("r") as peak:
        done = run("/usr/bin/time", "--format=%M", f"--output={peak.name}", *command)
        return done, 1024 * int(peak.read().split()[-1]) / 1e6


class Report:
    """Prints each figure beside its target. NaN meets no target."""

    def __init__(self) -> None:
        self.missed = 0
        self.headlines: dict[str, float] = {}

    def line(
        self, label: str, value: float, low: float | None = None, high: float | None = None, note: str = ""
    ) -> None:
        met = (low is None or value >= low) and (high is None or value <= high)
        bounds = " and ".join(
            f"{word} {bound:g}" for word, bound in (("at least", low), ("at most", high)) if bound is not None
        )
        target = f"{'ok' if met else 'MISSED'}: {bounds}" if bounds else ""
        print(f"{label:<64}{value:>9.3g}  {target:<22} {note}".rstrip(), flush=True)
        self.missed += not met

    def finish(self) -> None:
        sys.exit(f"{self.missed} targets missed" if self.missed else 0)
