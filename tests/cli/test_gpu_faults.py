"""What a user sees when the emulated GPU goes wrong."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import BUILD, assert_close, assert_same_posterior, columns, fit, run

EMULATED = BUILD / "logis_emulated"
pytestmark = pytest.mark.skipif(not EMULATED.exists(), reason="no CUDA toolkit, so no emulated GPU")

FIT = ["fit", "data.csv", "--target", "y", "--draws", 1024]
PREDICT = ["predict", "data.logis", "data.csv"]
JOBS = {
    "upload": FIT,
    "sum_leaves": FIT,
    "fill_normals": FIT,
    "newton_sites": FIT,
    "gemm": PREDICT,
    "to_slope_changes": [*FIT, "--method", "smc"],
    "finish_moments": PREDICT,
    "sum_segments": [*PREDICT, "--totals-by", "y"],
}


def with_fault(fault, *words, **options):
    return run(*words, program=EMULATED, env=os.environ | {"LOGIS_EMULATED_FAULT": fault}, **options)


def write_table(path, rows):
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    table.assign(y=(rng.logistic(size=rows) < table.a).astype(int)).to_csv(path, index=False)


@pytest.fixture(autouse=True)
def _data(_in_scratch_folder):
    write_table("data.csv", 300)
    run(*FIT, "-o", "data.logis")


@pytest.mark.parametrize("fault", JOBS)
def test_auto_gives_the_right_answer_and_a_demanded_gpu_fails(fault):
    job = JOBS[fault]
    if job[0] == "fit":
        found = json.loads(with_fault(fault, *job, "--json").stdout)
        assert "the CPU took over" in found["notices"][-1]
        assert_same_posterior(found, fit(*job[1:], "--device", "cpu"))
    else:
        done = with_fault(fault, *job)
        assert "the CPU took over" in done.stderr
        assert done.stdout == run(*job, "--device", "cpu").stdout
    assert "GPU" in with_fault(fault, *job, "--device", "cuda", "-o", "out.csv", status=1).stderr
    assert not Path("out.csv").exists()
    assert "FAILED" in with_fault(fault, "devices", "--check", status=1).stdout


def test_a_sound_gpu_passes_its_check():
    report = json.loads(run("devices", "--check", "--json", program=EMULATED).stdout)
    checks = report["devices"][1]["checks"]
    assert len(checks) > 8
    assert all(check["passed"] for check in checks)


def test_a_stream_never_writes_a_batch_that_failed():
    write_table("long.csv", 300_000)
    run("fit", "data.csv", "--target", "y", "--method", "laplace", "--draws", 64, "-o", "few.logis")
    job = ["predict", "few.logis", "long.csv", "--threads", 1]
    expected = np.array(columns(run(*job, "--device", "cpu").stdout)["p"], dtype=float)

    recovered = with_fault("finish_moments@1", *job)
    assert recovered.stderr.count("the CPU took over") == 1
    assert_close(columns(recovered.stdout)["p"], expected, atol=1e-3)
    written = columns(with_fault("finish_moments@1", *job, "--device", "cuda", status=1).stdout)["p"]
    assert 0 < len(written) < len(expected)
    assert_close(written, expected[: len(written)], atol=1e-3)


def test_a_streamed_fit_moves_to_the_cpu():
    write_table("long.csv", 300_000)
    job = ["long.csv", "--target", "y", "--draws", 128, "--memory", "8MiB"]
    done = with_fault("gemm@3", "fit", *job, "--json")
    assert "streamed" in done.stderr + done.stdout
    found = json.loads(done.stdout)
    assert "the CPU took over" in found["notices"][-1]
    assert_same_posterior(found, fit(*job, "--device", "cpu"))


def test_python_warns():
    script = """
import logis, pandas, pytest
table = pandas.read_csv("data.csv")
with pytest.warns(logis.DeviceWarning, match="the CPU took over"):
    model = logis.BayesianLogisticRegression(target="y").fit(table)
with pytest.warns(logis.DeviceWarning, match="the CPU took over"):
    found = model.predict_proba(table)
print((found == model.set_params(device="cpu").predict_proba(table)).all())
"""
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python-emulated"), "LOGIS_EMULATED_FAULT": "gemm"}
    assert run("-c", script, program=sys.executable, env=environment).stdout == "True\n"
