"""A column has one reading. Each way to write it gives the clean table's fit, or a refusal with its cure."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, assert_same_posterior, fit, outcome_of, refusal, saved, scores

ROWS = 240
RANDOM = np.random.default_rng(3)
AMOUNTS = pd.Series(RANDOM.integers(200, 9000, ROWS))
SHARES = pd.Series(RANDOM.integers(1, 99, ROWS))
DAYS = pd.Series(RANDOM.choice(pd.date_range("2021-01-01", "2023-12-31"), ROWS))
EARLY_DAYS = DAYS.map(lambda day: day.replace(day=day.day % 12 + 1))
BIRTHS = pd.Series(RANDOM.choice(pd.date_range("1940-01-01", "2004-12-31"), ROWS))
EVERY_NINTH = np.arange(ROWS) % 9 == 4


def table(cells, values=None):
    return pd.DataFrame({"v": cells, "y": outcome_of(cells if values is None else values)})


def grouped(mark):
    return AMOUNTS.map(lambda amount: f"{amount:,}".replace(",", mark))


def clean_fit(values):
    return fit(saved(table(values), "clean.csv"), "--target", "y")


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    ("values", "cells", "cure"),
    [
        (AMOUNTS, grouped("."), ["--decimal", ","]),
        (AMOUNTS, grouped(","), ["--decimal", "."]),
        (EARLY_DAYS, EARLY_DAYS.dt.strftime("%m.%d.%Y"), ["--date-order", "mdy"]),
        (EARLY_DAYS, EARLY_DAYS.dt.strftime("%y-%m-%d"), ["--date-order", "ymd"]),
        (BIRTHS, BIRTHS.dt.strftime("%d %b %y"), ["--first-year", "1930"]),
        (AMOUNTS.mask(EVERY_NINTH), AMOUNTS.astype(str).mask(EVERY_NINTH, "ask"), ["--na", "ask"]),
    ],
)
def test_what_is_doubtful_is_refused_until_its_flag_settles_it_for_prediction_too(values, cells, cure, separator):
    path = saved(table(cells, values).assign(other="0,5"), "odd.csv", sep=separator)
    assert "'v'" in (message := refusal("fit", path, "--target", "y"))
    assert cure[0] in message
    assert_same_posterior(fit(path, "--target", "y", *cure, "-o", "model"), clean_fit(values))
    fit("clean.csv", "--target", "y", "-o", "clean.logis")
    np.testing.assert_allclose(scores("model", path), scores("clean.logis", "clean.csv"), rtol=1e-5)


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        (AMOUNTS, "$" + grouped(",")),
        (AMOUNTS * 1000, grouped(".") + ".000"),
        (AMOUNTS / 100, (AMOUNTS / 100).astype(str).str.replace(".", ",")),
        (AMOUNTS / 1000 + 1, (AMOUNTS / 1000 + 1).map("{:.3f}".format)),
        (SHARES / 100, SHARES.astype(str) + "%"),
        (AMOUNTS, grouped(" ") + " kr"),
        (SHARES / 10, (SHARES / 10).astype(str).str.replace(".", ",") + "kg"),
        (DAYS, DAYS.dt.strftime("%m/%d/%y")),
        (DAYS, DAYS.dt.strftime("%d.%m.%Y")),
        (DAYS, DAYS.dt.strftime("%d%b%Y")),
        (-AMOUNTS, "$(" + AMOUNTS.astype(str) + ")"),
        (SHARES > 40, (SHARES > 40).astype(str).mask(EVERY_NINTH, (SHARES > 40).astype(int))),
        *(
            (SHARES.mask(EVERY_NINTH), SHARES.astype(str).mask(EVERY_NINTH, marker))
            for marker in ["#N/A", r"\N", "<NA>", ".", "-", "None"]
        ),
        (DAYS.mask(EVERY_NINTH), DAYS.astype(str).mask(EVERY_NINTH, "-")),
    ],
)
def test_what_has_one_reading_needs_no_flag(values, cells):
    assert_same_posterior(fit(saved(table(cells, values), "odd.csv"), "--target", "y"), clean_fit(values))


@pytest.mark.parametrize(
    "cells",
    [(SHARES % 3 * 12 + 12).astype(str) + " months", (SHARES % 6).astype(str) + np.where(SHARES > 40, "A", "B")],
)
def test_few_numbers_before_a_word_and_numbers_before_several_words_are_levels(cells):
    assert len(fit(saved(table(cells, SHARES), "odd.csv"), "--target", "y")["coefficients"]) == cells.nunique()


def test_a_word_after_only_some_numbers_is_refused():
    cells = SHARES.astype(str).mask(EVERY_NINTH, "2 million")
    assert "row 5 has '2 million'" in refusal("fit", saved(table(cells, SHARES), "odd.csv"), "--target", "y")


def test_the_second_header_of_joined_files_is_named():
    fit(saved(table(SHARES), "data.csv"), "--target", "y", "-o", "model")
    joined = 2 * table(SHARES).to_csv(index=False).encode()
    for command in ["fit", "-", "--target", "y"], ["predict", "model", "-"]:
        assert f"row {ROWS + 1} repeats the header" in refusal(*command, stdin=joined)


def test_a_doubtful_cell_is_found_however_late():
    cells = pd.concat([pd.Series(["980"] * 700_000), pd.Series(["8.500"])], ignore_index=True)
    path = saved(pd.DataFrame({"v": cells, "y": cells.index % 2}), "long.csv")
    for flags in [], ["--memory", "4MiB"]:
        assert "'8.500' (row 700001)" in refusal("fit", path, "--target", "y", *flags)


@pytest.mark.parametrize(
    ("fitted", "cell", "cure"),
    [
        (SHARES.astype(str) + "%", "12", "%"),
        (SHARES, "12%", "bare numbers"),
        (SHARES, "12 million", "bare numbers"),
        (SHARES.astype(str) + " kg", "12 lb", "in kg"),
        ("$" + SHARES.astype(str), "€12", "in $"),
        (AMOUNTS, "1.500", "--decimal"),
        (AMOUNTS / 100, '"12,5"', "--decimal"),
        ((AMOUNTS / 100).astype(str).str.replace(".", ","), "12.5", "--decimal"),
        (AMOUNTS / 100, '"1,200"', "--decimal"),
        (DAYS, "2022", "dates"),
        (BIRTHS, "15 Mar 25", "--first-year"),
        (DAYS.dt.strftime("%d/%m/%Y"), "12/31/2022", "--date-order"),
        (AMOUNTS, "2022-01-31", "numbers"),
        (SHARES > 40, "2", "true and false"),
    ],
)
def test_a_cell_that_does_not_fit_the_models_reading_is_refused(fitted, cell, cure):
    fit(saved(table(fitted, SHARES), "data.csv"), "--target", "y", "-o", "model")
    message = refusal("predict", "model", "-", stdin=f"v\n{cell}\n".encode())
    assert "'v'" in message
    assert cure in message


def test_a_flag_overrules_the_models_reading_and_stored_dates_are_not_numbers():
    fit(saved(table(DAYS.dt.strftime("%d.%m.%Y"), DAYS), "data.csv"), "--target", "y", "-o", "model")
    other = saved(table(DAYS.dt.strftime("%m.%d.%Y"), DAYS), "other.csv")
    assert_close(scores("model", other, "--date-order", "mdy"), scores("model", "data.csv"))
    fit(saved(table(AMOUNTS), "data.csv"), "--target", "y", "-o", "model")
    durations = saved(table(pd.to_timedelta(AMOUNTS, unit="s")), "durations.parquet")
    for path in saved(table(DAYS), "days.parquet"), durations:
        assert "numbers in the fit" in refusal("predict", "model", path)
    assert "a duration in some parts" in refusal("fit", "data.csv", durations, "--target", "y")
    assert "periods" in refusal("fit", saved(table(DAYS.dt.to_period("M"), DAYS), "a.parquet"), "--target", "y")


def names(path, *flags):
    return [each["name"] for each in fit(path, "--target", "y", *flags)["coefficients"][1:]]


def cycle(*levels):
    return table(np.resize(np.array(levels, dtype=object), ROWS), SHARES)


@pytest.mark.parametrize(
    ("levels", "path", "flags", "expected"),
    [
        (["0", "1", "2", "3+"], "a.csv", [], ["v[1]", "v[2]", "v[3+]"]),
        (["25", "25.0", "25.1"], "a.csv", ["--categorical", "v"], ["v[25.0]", "v[25.1]"]),
        (["High", "None", "-"], "a.csv", [], ["v[High]", "v[None]"]),
        (["EU", "NA"], "a.csv", [], ["v[missing]"]),
        (["EU", "NA", ""], "a.csv", [], ["v[NA]", "v[missing]"]),
        (["EU", "NA", "?"], "a.csv", ["--na", "?"], ["v[NA]", "v[missing]"]),
        (["EU", "NA", "", None], "a.parquet", [], ["v[EU]", "v[NA]", "v[missing]"]),
        (["EU", "missing", ""], "a.csv", [], ["v[missing]", "v[(missing)]"]),
        (["EU", "US", ""], "a.csv", ["--missing", "drop"], ["v[US]"]),
    ],
)
def test_which_levels_are_missing(levels, path, flags, expected):
    assert names(saved(cycle(*levels), path), *flags) == expected


def test_missing_cells_can_be_refused_in_categories_and_named_among_numbers_and_outcomes():
    assert "'v' is missing in row 3" in refusal(
        "fit", saved(cycle("a", "b", ""), "a.csv"), "--target", "y", "--missing", "error"
    )
    expected = clean_fit(SHARES.mask(EVERY_NINTH))
    marked = table(SHARES.mask(EVERY_NINTH, -99), SHARES.mask(EVERY_NINTH))
    for path in "a.csv", "a.parquet":
        assert_same_posterior(fit(saved(marked, path), "--target", "y", "--na=-99"), expected)
    marked["y"] = marked.y.astype(str).mask(EVERY_NINTH, ".")
    assert_same_posterior(fit(saved(marked, "a.csv"), "--target", "y"), expected)
