import csv
import io
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LOGIS_BUILD", ROOT / "build"))
LOGIS = BUILD / "logis"


def run(*words, status=0, stdin=None, program=LOGIS, **options):
    done = subprocess.run([program, *map(str, words)], input=stdin, capture_output=True, check=False, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stderr + done.stdout[-3000:]
    return done


def fit(path, *flags, **options):
    return json.loads(run("fit", path, *flags, "--json", **options).stdout)


def posterior(summary):
    """What must not depend on how a table was saved."""
    return {c["name"]: (c["mean"], c["sd"]) for c in summary["coefficients"]} | {
        "rows": (summary["rows"], summary["log_evidence"])
    }


def assert_same_posterior(found, expected):
    found, expected = posterior(found), posterior(expected)
    assert list(found) == list(expected)
    assert_close(list(found.values()), list(expected.values()), rtol=1e-6)


def assert_close(found, expected, **tolerances):
    np.testing.assert_allclose(np.asarray(found, dtype=float), expected, equal_nan=False, **tolerances)


def columns(text):
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    return {name: [row[name] for row in rows] for name in rows[0]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def need_gpu(problem):
    """Skips visibly, or fails if LOGIS_REQUIRE_GPU is set."""
    if problem:
        (pytest.fail if "LOGIS_REQUIRE_GPU" in os.environ else pytest.skip)(f"no GPU: {problem}")


def refusal(*words, **options):
    return run(*words, status=2, **options).stderr


def scores(model, path, *flags, column="p"):
    return np.array([float(cell or "nan") for cell in columns(run("predict", model, path, *flags).stdout)[column]])


def saved(frame, path, **options):
    """Writes the format that the extension names, and returns the path."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write = {".parquet": frame.to_parquet, ".arrow": frame.to_feather}.get(Path(path).suffix)
    write(path, **options) if write else frame.to_csv(path, index=False, **options)
    return path


def outcome_of(values):
    """Outcomes that rise with the ranks of a series."""
    return (np.random.default_rng(0).random(len(values)) < values.rank(pct=True).fillna(0.5)).astype(int)
