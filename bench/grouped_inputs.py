"""Tables whose rows come in groups: public ones, whose R packages credit their authors, and seeded large ones."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench import common


class Grouped(NamedTuple):
    outcome: str
    columns: list[str]
    groupings: list[str]
    source: str = ""
    """An R expression for the table; empty if only --cases has it."""
    slopes: str = "1"
    trials: str = ""

    @property
    def right_side(self) -> str:
        return " + ".join(self.columns + [f"({self.slopes} | {grouping})" for grouping in self.groupings])

    @property
    def flags(self) -> list[str]:
        return ["--formula", f"{self.outcome} ~ {self.right_side}"] + ["--trials", self.trials] * bool(self.trials)


PUBLIC = {
    "cbpp": Grouped(
        "incidence", ["period"], ["herd"], "transform(lme4::cbpp, period = paste0('p', period))", trials="size"
    ),
    "contraception": Grouped("use", ["age", "livch", "urban"], ["district"], "mlmRev::Contraception", "1 + urban"),
    "toenail": Grouped(
        "severe",
        ["treatment", "time"],
        ["patientID"],
        "transform(HSAUR3::toenail, severe = +(outcome != 'none or mild'))",
    ),
    "verbagg": Grouped("r2", ["Anger", "Gender", "btype", "situ"], ["id", "item"], "lme4::VerbAgg"),
    "guimmun": Grouped("immun", ["kid2p", "mom25p", "rural", "momEd", "pcInd81"], ["comm", "mom"], "mlmRev::guImmun"),
    "election88": Grouped("bush", ["black", "female", "v_prev"], ["age", "edu", "age:edu", "state", "region"]),
    "insteval": Grouped("good", ["service"], ["s", "d", "dept"], "transform(lme4::InstEval, good = +(y > 3))"),
}

# Each grouping's levels and true sd, in a million rows.
LARGE = {
    "ratings": {"user": (20_000, 0.8), "item": (2_000, 1.0)},
    "visits": {"patient": (200_000, 1.2), "clinic": (300, 0.4)},
}
SLOPES = {f"x{j + 1}": slope for j, slope in enumerate([0.5, -0.4, 0.3, -0.2, 0.1, 0, 0, 0])}


def public_file(name: str, options: Any) -> Path | None:
    if not PUBLIC[name].source:
        if not options.cases:
            print(f"skipped: {name}, which needs --cases")
        return options.cases / f"data/{name}.csv" if options.cases else None
    path = common.ROOT / f"build/data/{name}.csv"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        common.run("Rscript", "-e", f"write.csv({PUBLIC[name].source}, commandArgs(TRUE), row.names=FALSE)", path)
    return path


def simulated(rows: int, groupings: dict[str, tuple[int, float]]) -> Any:
    """The sizes of the levels are skewed, as they are in real logs."""
    import pandas as pd

    random = np.random.default_rng(0)
    table = pd.DataFrame(random.standard_normal((rows, len(SLOPES))), columns=list(SLOPES))
    logits = table.to_numpy() @ list(SLOPES.values()) - 0.5
    for name, (levels, sd) in groupings.items():
        sizes = random.lognormal(0, 1, levels)
        table[name] = random.choice(levels, rows, p=sizes / sizes.sum())
        logits += random.normal(0, sd, levels)[table[name]]
    return table.assign(y=(random.logistic(size=rows) < logits).astype(np.int8))
