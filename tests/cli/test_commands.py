import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import BUILD, LOGIS, assert_close, columns, fit, run
from sklearn import metrics

import logis


def test_summary_repeats_the_fit_and_saves_draws(model):
    fitted, saved = fit("clean.csv", "--target", "bought"), json.loads(run("summary", model, "--json").stdout)
    assert fitted.pop("seconds")["total"] > 0
    assert saved.pop("seconds")["total"] is None
    assert fitted == saved
    assert (fitted["rows"], fitted["rows_dropped"], fitted["positive"], fitted["reliable"]) == (298, 2, "yes", True)

    age = fitted["coefficients"][1]
    table = run("summary", model, "--odds-ratios", "--save-draws", "draws.csv").stdout
    ratios = next(line for line in table.splitlines() if line.startswith("age")).split()[1:4]
    assert_close(ratios, np.exp([age["median"], age["lower"], age["upper"]]), rtol=1e-3)
    draws = pd.read_csv("draws.csv")
    assert list(draws) == [c["name"] for c in fitted["coefficients"]]
    assert len(draws) == round(fitted["ess"])
    assert_close([draws.age.mean(), draws.age.std()], [age["mean"], age["sd"]], atol=0.05 * age["sd"])


def test_libraries_in_the_working_directory_are_not_loaded():
    for name in "libstdc++.so.6", "libgomp.so.1":
        Path(name).write_text("not a library")
    assert run("--version").stdout.startswith("logis")


def test_predict_writes_every_column_in_every_format(frame, model):
    flags = ("--keep", "id,city", "--interval", 0.8, "--below", 0.5)
    done = run("predict", model, "clean.csv", *flags)
    scores = columns(done.stdout)
    assert list(scores) == ["id", "city", "p", "sd", "lower", "upper", "p_below"]
    assert (scores["id"][7], scores["p"][5]) == ("007", "")
    assert scores["city"] == frame.city.fillna("").tolist()
    assert "2 rows got no score: 'income' is missing" in done.stderr
    assert "P(bought = yes)" in done.stderr

    p, y = pd.to_numeric(pd.Series(scores["p"])), frame.bought == "yes"
    p, y = p.dropna(), y[p.notna()]
    assert f"log loss {metrics.log_loss(y, p):.4g}, Brier score {metrics.brier_score_loss(y, p):.4g}" in done.stderr
    assert f"AUC {metrics.roc_auc_score(y, p):.4f}, accuracy {metrics.accuracy_score(y, p > 0.5):.4f}" in done.stderr

    readers = {
        "a.parquet": pd.read_parquet,
        "a.arrow": pd.read_feather,
        "a.csv.gz": pd.read_csv,
        "a.tsv": pd.read_table,
    }
    for name, read in readers.items():
        run("predict", model, "clean.csv", *flags, "-o", name)
        assert_close(read(name).p.dropna(), p, rtol=1e-8)
    assert (
        "in row 6, 'income' is missing"
        in run("predict", model, "clean.csv", "--missing", "error", "-o", "a.tsv", status=2).stderr
    )
    assert_close(pd.read_table("a.tsv").p.dropna(), p)


def test_a_tiny_probability_keeps_its_digits():
    Path("data.csv").write_text("o,y\n" + "0,0\n0,1\n" * 5000)
    intercept = fit("data.csv", "--target", "y", "--offset", "o", "-o", "model")["coefficients"][0]
    scores = columns(run("predict", "model", "-", stdin=b"o\n-20.7\n-200\n").stdout)
    assert_close(scores["p"], np.exp(np.array([-20.7, -200]) + intercept["mean"] + intercept["sd"] ** 2 / 2), rtol=1e-5)
    assert "offset" in run("predict", "model", "-", stdin=b"x\n1\n", status=2).stderr


def test_totals_add_up_the_rows_but_not_their_sds(frame, model):
    rows = pd.DataFrame(columns(run("predict", model, "clean.csv").stdout)).apply(pd.to_numeric)
    totals = columns(run("predict", model, "clean.csv", "--totals-by", "member", "--exposure", "age").stdout)
    assert totals["member"] == ["False", "True"]
    assert_close(totals["rows"], rows.p.groupby(frame.member).count())
    assert_close(totals["mean"], (rows.p * frame.age).groupby(frame.member).sum(), rtol=1e-5)
    independent = np.sqrt(((rows.sd * frame.age) ** 2).groupby(frame.member).sum())
    assert (np.array(totals["sd"], dtype=float) > 3 * independent).all()


def test_users_text_stays_text():
    names = ["=1+1", "\x1b[31mred", "@SUM(A1)", "-5", "\x9b2J"]
    Path("data.csv").write_text("g,y\n" + "".join(f"{names[r % 5]},{r % 2}\n" for r in range(40)))
    for done in (
        run("fit", "data.csv", "--target", "y", "-o", "model"),
        run("summary", "model", "--json"),
        run("fit", "data.csv", "--target", "g", status=2),
    ):
        assert not {"\x1b", "\x9b"} & set(done.stdout + done.stderr)
    done = run("predict", "model", "data.csv", "--keep", "g")
    assert columns(done.stdout)["g"][:4] == ["'=1+1", names[1], "'@SUM(A1)", "-5"]
    assert "--verbatim" in done.stderr
    assert columns(run("predict", "model", "data.csv", "--keep", "g", "--verbatim").stdout)["g"][:5] == names
    process, screen = on_terminal("predict", "model", "data.csv", "--keep", "g")
    assert b"\x1b" not in read_until(screen, b"accuracy")
    assert process.wait() == 0


def test_an_unreliable_model_exits_3_everywhere(model):
    flags = ("--target", "bought", "--method", "prior", "--draws", 500, "-o", "bad")
    assert fit("clean.csv", *flags, status=3)["reliable"] is False
    for words in ("summary", "bad"), ("predict", "bad", "clean.csv"), ("compare", model, "bad"):
        done = run(*words, "--quiet", status=3)
        assert "unreliable" in done.stderr
        assert done.stdout
    assert fit("clean.csv", "--target", "bought", "--method", "laplace")["reliable"] is None


def test_compare_ranks_models_and_refuses_other_rows(model):
    for name, features in ("a", "age,member"), ("b", "member"):
        run("fit", "clean.csv", "--target", "bought", "--features", features, "--loo", "-o", name)
    first, second = json.loads(run("compare", "a", "b", "--json").stdout)["models"]
    assert (first["log_bayes_factor"], first["elpd_difference"]) == (0, 0)
    assert second["elpd_difference"] < -second["elpd_difference_se"] < 0
    assert first["probability"] > 0.99
    assert "298 rows" in run("compare", "a", model, status=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name a command"),
        ("fit clean.csv", "--target"),
        ("fit absent.csv --target y", "absent.csv: No such file"),
        ("fit clean.csv --target bought --draws 0", "--draws"),
        ("fit clean.csv --target bought --ess nan", "--ess"),
        ("fit clean.csv --target bought --prior flat", "'cauchy'"),
        ("fit clean.csv --target bought --device gpu", "cuda:N"),
        ("fit clean.csv --target bought --drop agee", "did you mean 'age'"),
        ("fit clean.csv --target bought --memory 100KiB", "--memory allows"),
        ("fit clean.csv --target bought -o clean.csv", "is an input"),
        ("fit clean.csv --target bought -o no/such/folder", "cannot write"),
        ("predict clean.csv clean.csv", "not a logis model"),
        ("predict clean.logis clean.csv --interval 90", "--interval"),
        ("predict clean.logis clean.csv --exposure age", "--totals-by"),
    ],
)
@pytest.mark.usefixtures("model")
def test_bad_arguments_are_named(words, message):
    done = run(*words.split(), status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_the_machines_failures_exit_1(model):
    assert "cuda:99" in run("fit", "clean.csv", "--target", "bought", "--device", "cuda:99", status=1).stderr
    assert "No space left" in run("predict", model, "clean.csv", "-o", "/dev/full", status=1).stderr
    cpu, gpu, *_ = json.loads(run("devices", "--json").stdout)["devices"]
    assert cpu["usable"]
    assert gpu["usable"] != bool(gpu["problem"])


@pytest.mark.parametrize("program", ["logis", "logis_emulated"])
def test_bench_times_each_device(program):
    if not (BUILD / program).exists():
        pytest.skip("no CUDA toolkit, so no emulated GPU")
    report = json.loads(
        run("bench", "--rows", 500, "--columns", 3, "--draws", 512, "--json", program=BUILD / program).stdout
    )
    assert len(report["devices"]) == (2 if program == "logis_emulated" or logis.devices()[1].usable else 1)
    assert all(device[state]["predict"] > 0 for device in report["devices"] for state in ("cold", "warm"))
    assert len(report["devices"]) == 1 or all(gap < 0.01 for gap in report["agreement"].values())
    assert "log weights" in run("bench", "--rows", 500, program=BUILD / program).stdout


def on_terminal(*words):
    screen, terminal = pty.openpty()
    process = subprocess.Popen([LOGIS, *map(str, words)], stdout=terminal, stderr=terminal)
    os.close(terminal)
    return process, screen


def read_until(screen, text):
    seen = b""
    while text not in seen:
        seen += os.read(screen, 4096)
    return seen


def test_a_long_fit_shows_progress_and_ctrl_c_leaves_no_file():
    x = np.random.default_rng(0).normal(size=(3000, 201))
    pd.DataFrame(x[:, 1:]).add_prefix("x").assign(y=x[:, 0] > 0).to_parquet("data")
    process, screen = on_terminal("fit", "data", "--target", "y", "--method", "smc", "--ess", 200_000, "-o", "model")
    read_until(screen, b"% ")
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=30) == -signal.SIGINT
    assert os.listdir() == ["data"]


def test_a_closed_pipe_ends_prediction_quietly(frame, model):
    pd.concat([frame] * 100).to_csv("many.csv", index=False)
    with subprocess.Popen(
        [LOGIS, "predict", model, "many.csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"p,sd\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_memory_does_not_grow_with_the_rows_scored():
    fit("-", "--target", "y", "--draws", 200, "-o", "model", stdin=b"x,y\n" + b"1,0\n2,1\n3,0\n4,1\n" * 30)
    peaks = []
    for rows in 400_000, 4_000_000:
        Path("rows.csv").write_text("x,padding\n" + f"1.5,{'p' * 50}\n" * rows)
        done = run(
            "--format=%M",
            LOGIS,
            "predict",
            "model",
            "rows.csv",
            "-o",
            "/dev/null",
            "--quiet",
            "--threads",
            2,
            program="/usr/bin/time",
        )
        peaks.append(int(done.stderr))
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[1] / "released").glob("*.logis")), ids=lambda path: path.stem
)
def test_a_file_of_every_released_format_opens_whole(path):
    summary = json.loads(run("summary", path, "--json").stdout)
    old = json.loads(path.with_suffix(".json").read_text())
    for found, was in zip(summary.pop("coefficients"), old.pop("coefficients"), strict=True):
        assert found | was == found
        assert (found["p_positive"] > 0.5) == (found["median"] > 0)
    assert summary | old == summary
    assert run("effects", path, path.with_suffix(".csv")).stdout.count("slope") >= 2
    scores = columns(
        run("predict", path, path.with_suffix(".csv"), "--keep", "expected", "--precision", "double").stdout
    )
    assert_close(scores["p"], np.array(scores["expected"], dtype=float), rtol=1e-7)
