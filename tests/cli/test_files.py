"""No row, column or file is lost in silence."""

import lzma
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import LOGIS, assert_close, assert_same_posterior, columns, fit, outcome_of, refusal, run, saved, scores


@pytest.fixture
def shops():
    rng = np.random.default_rng(5)
    x = pd.Series(rng.normal(size=210).round(4))
    return pd.DataFrame(
        {"x": x, "town": np.resize(["Åre", "Bath", "Cádiz"], 210), "floor": x.index % 4, "y": outcome_of(x)}
    )


@pytest.fixture
def clean(shops):
    return fit(saved(shops, "shops.csv"), "--target", "y", "-o", "model")


def test_an_input_is_known_by_its_identity(clean):
    before = Path("shops.csv").read_bytes()
    os.link("shops.csv", "linked.csv")
    for words in ["fit", "-", "--target", "y"], ["predict", "model", "-"]:
        with open("shops.csv") as stdin:
            assert subprocess.run([LOGIS, *words, "-o", "linked.csv"], stdin=stdin, capture_output=True).returncode == 2
    with open("shops.csv", "a") as stdout:
        assert (
            subprocess.run([LOGIS, "predict", "model", "shops.csv"], stdout=stdout, stderr=subprocess.PIPE).returncode
            == 2
        )
    assert Path("shops.csv").read_bytes() == before


def test_an_open_descriptor_is_appended_to(clean):
    Path("log").write_text("earlier\n")
    with open("log", "a") as stdout:
        subprocess.run(
            [LOGIS, "predict", "model", "shops.csv", "-o", "/dev/stdout", "--quiet"], stdout=stdout, check=True
        )
    assert Path("log").read_text() == "earlier\n" + run("predict", "model", "shops.csv").stdout


def test_layouts_that_people_save(shops, clean):
    Path("aligned.txt").write_text(shops.to_string(index=False))
    shops.set_axis(shops.index[::-1] + 1).to_csv("named.tsv", sep="\t", index_label=False)
    for path in "aligned.txt", "named.tsv":
        assert_same_posterior(fit(path, "--target", "y"), clean)
    first = scores("model", "shops.csv")[:1]
    for text in (
        '"x" "town" "floor"\n"7" {} "Åre" 0\n',
        '"x"\t"town"\t"floor"\t"note"\n"1"\t{}\t"Åre"\t0\t\n',
        "X,Town,FLOOR\n{},Åre,0\n",
    ):
        Path("one.txt").write_text(text.format(shops.x[0]))
        assert_close(scores("model", "one.txt"), first, rtol=1e-6)


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(shops, clean, encoding):
    saved(shops, "odd.csv", encoding=encoding)
    assert "--encoding" in refusal("fit", "odd.csv", "--target", "y")
    assert_same_posterior(fit("odd.csv", "--target", "y", "--encoding", encoding), clean)


def test_other_formats_are_refused_by_name(shops, clean):
    shops.to_stata("stata", version=118)
    Path("packed").write_bytes(lzma.compress(b"x,y"))
    assert "Stata" in refusal("fit", "stata")
    assert "xz" in refusal("fit", "packed")
    assert "Excel" in refusal("predict", "model", "shops.csv", "-o", "out.xlsx")
    assert not Path("out.xlsx").exists()


def test_stray_quotes_and_total_rows_are_refused(shops, clean):
    notes = shops.assign(note="fine").astype(str)
    notes.loc[[20, 90], "note"] = '"new', 'size 5"'
    Path("odd.tsv").write_text("\n".join(map("\t".join, [notes.columns, *notes.to_numpy()])))
    assert "70 more lines" in refusal("fit", "odd.tsv", "--target", "y", "--drop", "note")
    assert fit("odd.tsv", "--target", "y", "--drop", "note", "--multiline")["rows"] == 140
    assert_same_posterior(fit(saved(shops.assign(note="Flat 2,\nHigh St"), "a.csv"), "--target", "y"), clean)
    counts = "dose,n,k\n1,20,3\n2,25,9\n3,20,14\n6,65,26\n"
    assert "row 4 looks like a total" in refusal("fit", "-", "--target", "k", "--trials", "n", stdin=counts.encode())


def test_folders_keys_and_links(shops, clean):
    shops.to_parquet("hive", partition_cols=["town", "floor"], index=False)
    found = fit("hive", "--target", "y")
    assert_close([c["mean"] for c in found["coefficients"]], [c["mean"] for c in clean["coefficients"]], rtol=1e-3)
    assert set(columns(run("predict", "model", "hive", "--keep", "town").stdout)["town"]) == set(shops.town)

    saved(shops[:100], "parts/a/1.csv")
    saved(shops[100:], "far/2.parquet")
    Path("parts/b").symlink_to("../far")
    assert_same_posterior(fit("parts", "--target", "y"), clean)
    Path("parts/c").symlink_to("../far")
    assert "twice" in refusal("fit", "parts", "--target", "y")
    Path("hive/_delta_log").mkdir()
    assert "Delta" in refusal("fit", "hive", "--target", "y")


def test_libsvm_shards_and_numbering():
    Path("1.svm").write_text("1 1:2\n0 1:1\n1 1:1\n0 1:3\n")
    Path("2.svm").write_text("1 2:1 10:1\n0 1:1 2:2\n")
    Path("all.svm").write_text(Path("1.svm").read_text() + Path("2.svm").read_text())
    assert_same_posterior(fit("1.svm", "2.svm"), fit("all.svm", "-o", "model"))
    assert "V0" in refusal("predict", "model", "-", stdin=b"1 0:2 1:1\n")
    assert "'V7'" in run("predict", "model", "-", stdin=b"1 1:1 7:1\n").stderr


def test_stored_orders_categories_and_indexes(shops, clean):
    order = ["Cádiz", "Åre", "Bath"]
    labelled = shops.assign(y=np.where(shops.y, "case", "control"))
    flags = ["--reference", "town=Cádiz", "--categorical", "floor", "--positive", "case"]
    expected = fit(saved(labelled, "a.csv"), "--target", "y", *flags)
    types = {"town": pd.CategoricalDtype(order), "floor": "category", "y": pd.CategoricalDtype(["control", "case"])}
    labelled.astype(types).to_parquet("pandas.parquet")
    enums = {"town": pl.Enum(order), "y": pl.Enum(["control", "case"])}
    pl.from_pandas(labelled).cast(enums).write_ipc("polars.arrow")
    pl.from_pandas(labelled).cast(enums).write_parquet("polars.parquet")
    for path, more in ("pandas.parquet", []), ("polars.arrow", flags[2:4]), ("polars.parquet", flags[2:4]):
        found = fit(path, "--target", "y", *more)
        assert [c["name"] for c in found["coefficients"]][2:5] == ["town[Åre]", "town[Bath]", "floor[1]"]
        assert found["positive"] == "case"
        assert abs(found["log_evidence"] - expected["log_evidence"]) < 0.03

    shops.set_axis(pd.MultiIndex.from_arrays([shops.index // 9, shops.index % 9], names=["week", None])).to_parquet(
        "b.parquet"
    )
    assert_same_posterior(fit("b.parquet", "--target", "y"), clean)


def test_sparks_far_dates_do_not_wrap(shops):
    days = pd.Timestamp("2024-06-01") + pd.to_timedelta((shops.x * 50).round(), unit="D")
    fit(saved(shops.assign(x=days)[["x", "y"]], "a.csv"), "--target", "y", "-o", "model")
    far = pa.table({"x": np.array(["9999-12-31"], "M8[us]")})
    pq.write_table(far, "far.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert scores("model", "far.parquet") == [1]


def test_names_never_clash_and_any_can_be_given(shops):
    odd = shops.assign(
        **{"(Intercept)": shops.x**2, "town[Åre]": shops.x**3, "a, b": shops.town, "p=q": shops.town, "p": 1}
    )
    found = fit(saved(odd, "a.csv"), "--target", "y", "--drop", "a, b,floor", "--reference", "p=q=Åre", "-o", "model")
    names = [c["name"] for c in found["coefficients"]]
    assert names[4:] == ["(Intercept)#2", "town[Åre]#2", "p=q[Bath]", "p=q[Cádiz]"]
    assert list(columns(run("predict", "model", "a.csv", "--keep", "a, b,p").stdout)) == ["a, b", "p_input", "p", "sd"]


def test_distinct_text_is_an_identifier_in_a_small_table(shops):
    few = shops[:20]
    expected = fit(saved(few, "a.csv"), "--target", "y")
    assert_same_posterior(fit(saved(few.assign(who=[f"P {r}" for r in few.index]), "b.csv"), "--target", "y"), expected)


@pytest.mark.parametrize("megabytes", [100, 130, 170, 220, 300, 600])
def test_under_a_limit_on_address_space_a_job_runs_or_is_refused(shops, megabytes):
    saved(pd.concat([shops] * 300), "long.csv")
    done = subprocess.run(
        [LOGIS, "fit", "long.csv", "--target", "y"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes * 10**6,) * 2),
    )
    is_refused = done.returncode == 2 and "address space" in done.stderr
    cannot_load = done.returncode == 127 and "shared libraries" in done.stderr
    assert done.returncode == 0 or (megabytes < 600 and (is_refused or cannot_load)), done.stderr
