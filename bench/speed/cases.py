"""The fit of each table under --cases, in a process that has already started its device."""

import json
from typing import Any

from bench import common

GPU_SECONDS = 0.25


def run(options: Any, report: common.Report) -> None:
    for case in common.cases(options):
        if not common.chosen([case["name"]], options):
            continue
        flags = [*case["flags"], "--device", options.device, "--json"]
        both = common.run(options.logis.with_name("logis_twice"), "fit", case["file"], *flags)
        cold, end = json.JSONDecoder().raw_decode(both.output)
        warm = json.loads(both.output[end:])
        seconds = warm["seconds"]
        note = f"{warm['method']}; reading {seconds['read']:.2g} s, checks {seconds['checks']:.2g} s"
        report.line(
            f"{case['name']}: seconds",
            seconds["total"],
            high=None if options.device == "cpu" else GPU_SECONDS,
            note=f"{note}; cold {cold['seconds']['total']:.2g} s",
        )
