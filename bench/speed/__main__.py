"""Times logis, its peers and the hardware's floors, on each usable device. Each answer is checked before it counts."""

import importlib
import json
import os
import sys
import warnings
from pathlib import Path

import logis
from bench import common

# Each is imported only if it runs, so that a machine needs only the packages of its sections.
ON_EACH_DEVICE = {
    "features": "features.run",
    "fit-peers": "against_peers.run_fits",
    "predict-peers": "against_peers.run_predictions",
    "sklearn": "against_sklearn.run",
    "after-fit": "against_sklearn.run_after_fit",
    "cases": "cases.run",
    "floors": "floors.run",
    "cliffs": "cliffs.run",
    "scoring": "scoring.run",
    "effects": "effects.run",
    "large-data": "large_data.run",
}
ONCE = {
    "rstanarm": "against_rstanarm.run",
    "multilevel": "multilevel.run",
    "many-levels": "multilevel.run_large",
    "reading": "reading.run",
    "choice": "features.run_choice",
    "gpu-counts": "gpu_counts.run",
}
AVX2 = {
    "LOGIS_INSTRUCTION_SET": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def main() -> None:
    sections = ON_EACH_DEVICE | ONCE
    parser = common.parser(__doc__, list(sections), device=None)
    parser.add_argument("--inputs", nargs="+", help="only these inputs, workloads or data sets")
    parser.add_argument("--chart", type=Path, help="draw the headline ratios in this SVG file")
    parser.add_argument("--avx2", action="store_true", help="keep logis and its peers from using AVX-512")
    options = parser.parse_args()
    if options.avx2 and not os.environ.items() >= AVX2.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2)  # the libraries read these as they load
    if unknown := set(options.names) - set(sections):
        parser.error(f"no section {', '.join(unknown)}; choose from {', '.join(sections)}")
    listed = json.loads(common.run(options.logis, "devices", "--json").output)["devices"]
    usable = [device["name"] for device in listed if device["usable"]]
    options.devices = [options.device] if options.device else usable[:2]
    warnings.simplefilter("ignore", logis.UnreliableFitWarning)

    report = common.Report()
    headlines: dict[str, float] = {}
    for name in options.names:
        module, function = sections[name].split(".")
        for device in options.devices if name in ON_EACH_DEVICE else ["auto"]:
            options.device, report.headlines = device, {}
            print(f"\n== {name}, device {device}", flush=True)
            getattr(importlib.import_module(f"bench.speed.{module}"), function)(options, report)
            headlines |= {
                "GPU " * device.startswith("cuda") + label: ratio for label, ratio in report.headlines.items()
            }
    if options.chart:
        importlib.import_module("bench.speed.chart").draw(headlines, options.chart)
    report.finish()


if __name__ == "__main__":
    main()
