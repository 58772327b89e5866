"""Effective draws a second beside rstanarm's default sampler. logis is timed as a whole command, and credited with its
own least size; rstanarm is timed without starting R or reading the file, and credited with its median size."""

import json
import statistics

import common

TARGETS = {"pima": 50, "german": 50, "bank": 50, "wdbc": 20, "sonar": 20, "spambase": 20, "musk": 20}


def main() -> None:
    options = common.parser(__doc__, list(TARGETS)).parse_args()
    report = common.Report()
    for name in options.names:
        file, target, separator = common.DATASETS[name]
        path = options.shared / "data" / file
        runs = [
            common.run(
                options.logis, "fit", path, "--target", target, "--device", options.device, "--seed", seed, "--json"
            )
            for seed in range(1, 12)
        ]
        rate = statistics.median(json.loads(run.output)["ess"] / run.seconds for run in runs)
        seconds, size = map(
            float, common.run("Rscript", common.ROOT / "bench/rstanarm.R", path, target, separator).output.split()[-2:]
        )
        note = f"logis {statistics.median(run.seconds for run in runs):.3f} s; rstanarm {seconds:.3g} s for {size:.0f}"
        report.line(f"{name}: logis / rstanarm", rate / (size / seconds), TARGETS.get(name), note=note)
    report.finish()


if __name__ == "__main__":
    main()
