"""Do generated formulas give the number of columns, and the column space, of R's `model.matrix`?

A model's logits at any draw lie in its column space, so enough draws span it.
"""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

import logis
from bench import common

ROWS = 400
ATOMS = ["a", "b", "g", "h", "t", "log(c)", "factor(k)", "poly(c, 2)"]
WRITTEN = [
    "y ~ I(a^2 - b / c) + log(a + 1) + log1p(b) + log2(c) + log10(a * b) + exp(-c) + abs(a - 2)",
    "y ~ I(a > 2) * b + I(g == 'q' & c <= 2)",
    "y ~ 0 + scale(a) + scale(b, center = FALSE) + scale(c, scale = FALSE)",
    "y ~ cut(a, 4) + cut(b, c(0, 1.5, 2.5, Inf), right = FALSE):c",
    "y ~ relevel(g, ref = 'q') * a + as.factor(k)",
    "y ~ g/a + h/(b + c)",
    "y ~ g + a %in% g + h %in% g",
    "y ~ (g + h)/a",
    "y ~ 0 + ns(a, 4) + ns(log(b), df = 2)",
    "y ~ ns(a, knots = c(1.5, 2), Boundary.knots = c(1.2, 2.7)) * h",
    "y ~ 0 + bs(a, df = 6) + bs(b, degree = 2, knots = 2)",
    "y ~ 0 + bs(a, knots = 2, Boundary.knots = c(1.2, 2.7))",
    "cbind(y, k) ~ a + C(g)",
    "a > 2 ~ b * g",
]


def formula(random: np.random.Generator) -> str:
    def term() -> str:
        atoms = random.choice(ATOMS, random.integers(1, 4), replace=False)
        shape = random.choice([":", ":", "*", "^"])
        return (
            f"({' + '.join(atoms)})^2" if shape == "^" and len(atoms) > 1 else str(shape).replace("^", ":").join(atoms)
        )

    text = " + ".join(term() for _ in range(random.integers(1, 4)))
    return f"y ~ {random.choice(['', '', '0 + '])}{text}{random.choice(['', '', ' - a:g', ' - b:t'])}"


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--formulas", type=int, default=200)
    options, random, report = parser.parse_args(), np.random.default_rng(0), common.Report()
    warnings.simplefilter("ignore")
    numbers = {name: random.uniform(1, 3, ROWS) for name in "abc"}
    levels: dict[str, list[Any]] = {
        "g": list("pqr"),
        "h": list("uv"),
        "t": ["FALSE", "TRUE"],
        "k": [1, 2, 3],
        "y": [0, 1],
    }
    table = pd.DataFrame(numbers | {name: random.choice(values, ROWS) for name, values in levels.items()})
    formulas = WRITTEN + [formula(random) for _ in range(options.formulas)]
    other_counts, residuals = 0, []
    with tempfile.TemporaryDirectory() as path:
        table.to_csv(Path(path, "table.csv"), index=False)
        Path(path, "formulas.txt").write_text("\n".join(formulas) + "\n")
        common.run("Rscript", Path(__file__).with_suffix(".R"), path)
        for k, text in enumerate(formulas, 1):
            theirs = np.fromfile(Path(path, str(k))).reshape(ROWS, -1)
            model = logis.BayesianLogisticRegression(
                formula=text, method="laplace", draws=1, precision="double", prior_scale=0.1
            )
            seeds = range(theirs.shape[1] + 5)
            ours = np.column_stack(
                [logit(model.set_params(random_state=s).fit(table).predict_proba(table)[:, 1]) for s in seeds]
            )
            gap = max(
                np.abs(x @ np.linalg.lstsq(x, y, rcond=1e-9)[0] - y).max() for x, y in ((theirs, ours), (ours, theirs))
            )
            has_other_count = len(model.summary()["coefficients"]) != theirs.shape[1]
            if has_other_count or not gap < 1e-5:
                print("differs:", text)
            other_counts += has_other_count
            residuals.append(gap)
    report.line(f"of {len(formulas)} formulas, those with another number of columns", other_counts, high=0)
    report.line("largest distance of one column space from the other", np.max(residuals), high=1e-5)
    report.finish()


if __name__ == "__main__":
    main()
