"""Multilevel fits: against NUTS, the honesty of their error bars, and simulation-based calibration."""

import json
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import logis
from bench import common
from bench.grouped_inputs import PUBLIC, public_file

SEEDS = 100
NUTS_DRAWS = 4000
RANK_DRAWS = 19

# For each run of correlated effects: the name of its grouping, a column of its levels, and the columns of its effects.
Terms = list[tuple[str, str, list[str]]]
AGAINST_NUTS: dict[str, Terms] = {
    "(x || g)": [("g", "g", ["one"]), ("g", "g", ["x"])],
    "(1 | a/g)": [("a", "a", ["one"]), ("a:g", "g", ["one"])],
    "(0 + x | g)": [("g", "g", ["x"])],
    "(x | g) + (x | b)": [("g", "g", ["one", "x"]), ("b", "b", ["one", "x"])],
    "(x + z | g)": [("g", "g", ["one", "x", "z"])],
}


def table_for_nuts() -> Any:
    """Its columns have a weighted mean of 0 and sd of 1, so the priors apply to them as they are."""
    random = np.random.default_rng(1)
    rows, levels = 1600, 320
    table = pd.DataFrame({"g": np.arange(rows) % levels, "b": random.integers(0, 9, rows), "one": 1.0})
    table = table.assign(a=table.g % 12, w=random.integers(1, 3, rows), shift=random.normal(0, 0.5, rows))
    for name in "xz":
        values = pd.Series(random.standard_normal(rows))
        table[name] = (values - values.repeat(list(table.w)).mean()) / values.repeat(list(table.w)).std()
    effects = random.multivariate_normal([0, 0], [[1.5, 0.5], [0.5, 0.6]], levels)[table.g]
    logits = effects[:, 0] + (0.5 + effects[:, 1]) * table.x + np.sin(table.a) + table["shift"]
    return table.assign(y=(random.logistic(size=rows) < logits).astype(int))


def nuts(table: Any, terms: Terms) -> dict[str, Any]:
    """Return draws of the coefficients, the hyperparameters, and the first row's p as it is and in new levels."""
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions, infer

    def model() -> None:
        intercept, slope = (numpyro.sample(name, distributions.Normal(0, 2.5)) for name in ("(Intercept)", "x"))
        logits = intercept + slope * table.x.to_numpy() + table["shift"].to_numpy()
        as_new = logits[0]
        for k, (grouping, column, effects) in enumerate(terms):
            names = [name.replace("one", "(Intercept)") for name in effects]
            root = jnp.diag(
                jnp.stack([numpyro.sample(f"sd({name} | {grouping})", distributions.Exponential()) for name in names])
            )
            if len(names) > 1:
                factor = numpyro.sample(f"_factor {k}", distributions.LKJCholesky(len(names)))
                root = root @ factor
                for a, b in zip(*np.triu_indices(len(names), 1), strict=True):
                    numpyro.deterministic(f"cor({names[a]}, {names[b]} | {grouping})", factor[a] @ factor[b])
            shape = table[column].max() + 2, len(names)
            drawn = numpyro.sample(f"_effects {k}", distributions.Normal().expand(shape).to_event()) @ root.T
            logits += (drawn[table[column].to_numpy()] * table[effects].to_numpy()).sum(1)
            as_new += drawn[-1] @ table[effects].to_numpy()[0]
        numpyro.deterministic("seen", jax.nn.sigmoid(logits[0]))
        numpyro.deterministic("new", jax.nn.sigmoid(as_new))
        numpyro.factor("_y", table.w.to_numpy() @ distributions.Bernoulli(logits=logits).log_prob(table.y.to_numpy()))

    chains = infer.MCMC(
        infer.NUTS(model, target_accept_prob=0.9), num_warmup=500, num_samples=3 * NUTS_DRAWS, progress_bar=False
    )
    chains.run(jax.random.key(0))
    return {name: np.asarray(draws) for name, draws in chains.get_samples().items() if not name.startswith("_")}


def against_nuts(_: Any, report: common.Report) -> None:
    table = table_for_nuts()
    for written, terms in AGAINST_NUTS.items():
        model = logis.BayesianLogisticRegression(formula=f"y ~ x + {written}", weights="w", offset="shift").fit(table)
        common.require_reliable(written, model)
        summary = model.summary()
        found = {
            each["name"]: (each["mean"], each["sd"]) for each in summary["coefficients"] + summary["hyperparameters"]
        }
        for name, groupings in ("seen", []), ("new", [term[0] for term in terms]):
            scores = model.predict_posterior(table[:1], new_levels=groupings)
            found[name] = scores["p"][0], scores["sd"][0]
        errors = [
            np.subtract(found[name], (draws.mean(), draws.std())) / draws.std()
            for name, draws in nuts(table, terms).items()
        ]
        note = f"{summary['method']}, {summary['seconds']['total']:.2f} s"
        report.line(
            f"{written}: worst mean or sd against NUTS, in sds", float(np.abs(errors).max()), high=0.15, note=note
        )


def error_bars(options: Any, report: common.Report) -> None:
    for name in "cbpp", "toenail", "guimmun":
        words = options.logis, "fit", public_file(name, options), *PUBLIC[name].flags, "--json", "--seed"
        fits = [json.loads(common.run(*words, seed).output) for seed in range(1, SEEDS + 1)]
        estimates = {"log evidence": [(fit["log_evidence"], fit["log_evidence_se"]) for fit in fits]}
        for k, each in enumerate(fits[0]["hyperparameters"]):
            estimates[each["name"]] = [
                (fit["hyperparameters"][k]["mean"], fit["hyperparameters"][k]["mcse"]) for fit in fits
            ]
        for label, pairs in estimates.items():
            values, errors = np.transpose(pairs)
            report.line(f"{name}: {label}, spread / error", values.std(ddof=1) / np.sqrt(np.mean(errors**2)), 0.7, 1.4)


def ranks_in_one_run(random: np.random.Generator, levels: int, rows_in_level: int, has_slope: bool) -> dict[str, int]:
    """Draw the truth from the prior, and count the posterior draws under it. An unreliable fit gives none."""
    level = np.repeat(np.arange(levels), rows_in_level)
    x = stats.zscore(random.standard_normal(len(level)), ddof=1)
    sds, correlation = random.exponential(1, 2), random.uniform(-1, 1)
    effects = (sds * random.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], levels))[level]
    logits = random.normal(0, 2.5) + effects[:, 0] + x * (random.normal(0, 2.5) + has_slope * effects[:, 1])
    table = pd.DataFrame({"x": x, "g": level, "y": (random.logistic(size=len(x)) < logits).astype(int)})
    formula, seed = f"y ~ x + ({'x' if has_slope else '1'} | g)", int(random.integers(2**31))
    model = logis.BayesianLogisticRegression(formula=formula, positive="1", ess=1000, random_state=seed).fit(table)
    draws = model.multilevel_draws()
    chosen = random.choice(len(model.posterior_draws()[1]), RANK_DRAWS, replace=False)
    truths = zip(model.hyperparameters_, [*sds, correlation], strict=False)
    return {name: int((draws[name][chosen] < truth).sum()) for name, truth in truths if model.reliable_}


def calibration(options: Any, report: common.Report) -> None:
    random = np.random.default_rng(0)
    for levels, rows_in_level, has_slope in (
        (4, 30, True),
        (40, 2, False),
        (150, 2, False),
        (30, 4, True),
        (200, 3, True),
    ):
        runs = pd.DataFrame([ranks_in_one_run(random, levels, rows_in_level, has_slope) for _ in range(options.runs)])
        label = f"{levels} levels of {rows_in_level}"
        report.line(f"{label}: share of fits that are unreliable", runs.iloc[:, 0].isna().mean(), high=0.02)
        for name, ranks in runs.dropna().astype(int).items():
            counts = np.bincount(ranks // 2, minlength=(RANK_DRAWS + 1) // 2)
            report.line(f"{label}: {name}, p-value of uniform ranks", stats.chisquare(counts).pvalue, 0.002)


def main() -> None:
    sections = {"nuts": against_nuts, "error-bars": error_bars, "calibration": calibration}
    parser = common.parser(__doc__, list(sections))
    parser.add_argument("--runs", type=int, default=300, help="of each calibration")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    report = common.Report()
    for name in options.names:
        sections[name](options, report)
    report.finish()


if __name__ == "__main__":
    main()
