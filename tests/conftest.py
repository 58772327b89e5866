import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import run


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    """A table with every kind of column."""
    rng = np.random.default_rng(0)
    rows = 300
    table = pd.DataFrame(
        {
            "id": [f"{r:03}" for r in range(rows)],
            "age": rng.integers(18, 80, rows),
            "income": rng.lognormal(8, 0.6, rows).round(2),
            "city": rng.choice(["Genève", "Oslo, NO", 'the "big" one', None], rows),
            "member": rng.random(rows) < 0.4,
            "joined": [datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in rng.integers(0, 900, rows)],
        }
    )
    table.loc[[5, 77], "income"] = np.nan
    table["bought"] = np.where(rng.random(rows) < 1 / (1 + np.exp(2 - 0.04 * table.age - table.member)), "yes", "no")
    return table


@pytest.fixture
def model(frame):
    """Writes the table to clean.csv, and returns the file of its fit."""
    frame.to_csv("clean.csv", index=False)
    run("fit", "clean.csv", "--target", "bought", "-o", "clean.logis")
    return "clean.logis"


@pytest.fixture
def arrays():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(400, 4))
    return x, (rng.random(400) < 1 / (1 + np.exp(-x @ [1, -1, 0.5, 0]))).astype(int)
