"""What the CUDA backend costs, counted with no GPU: its calls on the emulator, and its compiled instructions."""

import ctypes
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from bench import common, inputs

# The fused kernel at 33 to 64 coefficients. Four mma instructions give a thread four products, of two pairs each.
SERIES_KERNEL = r"fused_sumsILi2E.*RemainderSums"
PAIRS_PER_MMA = 2
COUNTS = ("stream waits", "event waits", "allocations", "pinned bytes", "bytes up", "bytes down")


def count_warm_fit(name: str) -> dict[str, float]:
    """It must run with the emulated package."""
    import logis

    def counts() -> list[int]:
        read = ctypes.CDLL(logis._core.__file__).logis_emulator_counts
        read.restype = ctypes.POINTER(ctypes.c_size_t * len(COUNTS))
        return list(read().contents)

    x, y = common.read(name) if name in common.DATASETS else inputs.workload(name)
    model = logis.BayesianLogisticRegression(device="cuda").fit(x, y)
    before = counts()
    common.require_reliable(name, model.fit(x, y))
    found: dict[str, float] = {label: new - old for label, new, old in zip(COUNTS, counts(), before, strict=True)}
    return found | {"checks": model.summary()["seconds"]["checks"]}


def series_kernel(library: Path) -> list[tuple[int, str]]:
    """Return the address and the text of each of its sm_90 instructions."""
    import nvidia

    tools = os.pathsep.join([*(f"{folder}/cu13/bin" for folder in nvidia.__path__), os.environ["PATH"]])
    listing = common.run("env", "cuobjdump", "-sass", "-arch", "sm_90", library, environment={"PATH": tools}).output
    (code,) = (part for part in listing.split("Function : ") if re.match(rf"\S*{SERIES_KERNEL}", part))
    return [(int(address, 16), text) for address, text in re.findall(r"/\*([0-9a-f]{4,})\*/\s+([^;]*);", code)]


def instructions_a_pair(code: list[tuple[int, str]]) -> float:
    """Of the loop that multiplies, and takes no exponential."""
    loops = []
    for end, text in code:
        if jump := re.search(r"BRA.* 0x([0-9a-f]+)", text):
            body = " ; ".join(line for address, line in code if int(jump[1], 16) <= address <= end)
            if "HMMA" in body and "MUFU" not in body:
                loops.append((body.count(";") + 1) / (PAIRS_PER_MMA * body.count("HMMA")))
    (found,) = loops
    return found


def run(options: Any, report: common.Report) -> None:
    build = options.logis.parent
    if not (build / "python-emulated").exists():
        print("skipped: this build has no CUDA")
        return
    code = series_kernel(build / "liblogis.so")
    report.line("the series loop: instructions a pair", instructions_a_pair(code), high=4.3)
    report.line("its kernel: spills", sum(bool(re.search(r"\b(STL|LDL)", text)) for _, text in code), high=0)
    for name in common.chosen(["tall", "spambase"], options):
        emulated = {"PYTHONPATH": str(build / "python-emulated")}
        found = json.loads(common.run(sys.executable, "-m", __name__, name, environment=emulated).output)
        is_tall = name == "tall"
        note = f"and {found['event waits']} for a pinned buffer"
        report.line(f"{name}: waits for the stream", found["stream waits"], high=40 if is_tall else None, note=note)
        report.line(f"{name}: allocations", found["allocations"], high=0)
        moved = (found["bytes up"] + found["bytes down"]) / 1e6
        report.line(
            f"{name}: MB moved", moved, high=None if is_tall else 15, note=f"{found['bytes down'] / 1e6:.2g} down"
        )
        report.line(f"{name}: the host's checks, milliseconds", 1e3 * found["checks"])


if __name__ == "__main__":
    print(json.dumps(count_warm_fit(sys.argv[1])))
