"""Times logis, its peers and the hardware's floors, on each usable device. Each answer is checked before it counts."""

import importlib
import json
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


def main() -> None:
    sections = ON_EACH_DEVICE | ONCE
    parser = common.parser(__doc__, list(sections), device=None)
    parser.add_argument("--inputs", nargs="+", help="only these inputs, workloads or data sets")
    parser.add_argument("--chart", type=Path, help="draw the headline ratios in this SVG file")
    options = parser.parse_args()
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
