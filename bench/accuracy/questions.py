"""Do effects and contrasts agree with R's `glm` on a large table? Do realised totals cover what then happens?"""

import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import logis
from bench import common

LARGE_ROWS = 100_000


def against_glm(report: common.Report) -> None:
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, LARGE_ROWS))
    table = pd.DataFrame(
        {"x": x, "z": z, "treated": random.integers(0, 2, LARGE_ROWS), "g": random.choice(list("abc"), LARGE_ROWS)}
    )
    table["y"] = random.binomial(
        1, expit(-1 + table.treated * (0.5 - 0.3 * x) + x + np.sin(z) + 0.3 * (table.g == "c"))
    )
    with tempfile.TemporaryDirectory() as name:
        table.to_csv(Path(name, "table.csv"), index=False)
        theirs = pd.read_csv(
            io.StringIO(common.run("Rscript", Path(__file__).with_suffix(".R"), Path(name, "table.csv")).output)
        )
    model = logis.BayesianLogisticRegression(formula="y ~ treated * x + ns(z, 3) + g").fit(table)
    ours = pd.concat(
        [
            model.effects(table, ["treated", "x", "z", "g"], at={"z": [2]}).query("contrast != 'b'"),
            *(model.effects(table, "treated", scale=scale) for scale in ("ratio", "odds-ratio")),
            pd.DataFrame([model.contrast("g[b] - g[c]")]),
        ],
        ignore_index=True,
    )
    report.line(
        "largest distance from R's estimate, in its errors",
        np.max(np.abs(ours["mean"] - theirs["mean"]).values / theirs.sd.values),
        high=0.1,
    )
    report.line("largest relative distance from R's error", np.max(np.abs(ours.sd / theirs.sd - 1).values), high=0.06)


def coverage(books: int, report: common.Report) -> None:
    """Each book has coefficients of its own, a past of 500 loans, and 300 loans to come."""
    random = np.random.default_rng(1)
    covered = {"loss": 0, "count": 0, "loss, by the expected interval": 0}
    for _ in range(books):
        x = random.normal(size=(800, 4))
        table = pd.DataFrame(x).add_prefix("x").assign(amount=random.lognormal(9, 0.8, 800), book="all")
        table["y"] = random.binomial(1, expit(random.normal(-1.5, 0.5) + x @ random.normal(0, 0.6, 4)))
        model = logis.BayesianLogisticRegression(formula="y ~ x0 + x1 + x2 + x3").fit(table[:500])
        future = table[500:]
        loss, count = model.totals(future, "book", exposure="amount").iloc[0], model.totals(future, "book").iloc[0]
        covered["loss"] += loss.realised_lower <= future.amount @ future.y <= loss.realised_upper
        covered["count"] += count.realised_lower <= future.y.sum() <= count.realised_upper
        covered["loss, by the expected interval"] += loss.lower <= future.amount @ future.y <= loss.upper
    for name, hits in covered.items():
        low, high = (None, None) if "expected" in name else (0.87, 0.93)
        report.line(f"share of {books} books covered: {name}", hits / books, low, high)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--books", type=int, default=500)
    report = common.Report()
    coverage(parser.parse_args().books, report)
    against_glm(report)
    report.finish()


if __name__ == "__main__":
    main()
