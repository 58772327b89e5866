"""The same table gives the same fit and the same scores, however it was saved."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from helpers import assert_close, assert_same_posterior, columns, fit, run


def text(frame, **options):
    return frame.to_csv(**({"index": False} | options))


def arrow_bytes(write, frame):
    sink = pa.BufferOutputStream()
    write(pa.Table.from_pandas(frame), sink)
    return sink.getvalue().to_pybytes()


def write_stream(table, sink):
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table, max_chunksize=70)


def dates_as(frame, pattern):
    return frame.assign(joined=[day.strftime(pattern) for day in frame.joined])


SAVERS = {
    "tabs": lambda f: text(f, sep="\t"),
    "pipes": lambda f: text(f, sep="|"),
    "semicolons and decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "byte-order mark and CRLF": lambda f: "\ufeff" + text(f, lineterminator="\r\n"),
    "carriage returns": lambda f: text(f, lineterminator="\r"),
    "no last newline": lambda f: text(f).rstrip(),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "spaces": lambda f: text(f, sep=";").replace(";", " ; "),
    "spaces before quotes": lambda f: text(f, sep=";", quoting=csv.QUOTE_ALL).replace(";", ", "),
    "empty rows": lambda f: "\n" + text(f).replace("\n010", "\n\n  \n010") + ",,,,,,\n,,,,,,\n\n",
    "title": lambda f: "Customers, all regions\n\nExported 2024\n" + text(f),
    "padded title": lambda f: "Customers;;;;;;\n;;;;;;\n" + text(f, sep=";"),
    "trailing separators": lambda f: text(f).replace("\n", ",\n"),
    "pandas index": lambda f: text(f, index=True),
    "R row names": lambda f: text(f, index=True, index_label=False),
    "other missing markers": lambda f: text(f, na_rep="N/A"),
    "labels in mixed case": lambda f: text(f).replace(",yes", ",YES", 9).replace(",no", ",No", 5),
    "thousands": lambda f: text(f.assign(income=f.income.map("${:,.2f}".format, na_action="ignore"))),
    "day first": lambda f: text(dates_as(f, "%d/%m/%Y")),
    "month first": lambda f: text(dates_as(f, "%m/%d/%y")),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "zstd": lambda f: pa.compress(text(f).encode(), "zstd", asbytes=True),
    "parquet": lambda f: arrow_bytes(lambda t, s: pa.parquet.write_table(t, s, row_group_size=64), f),
    "parquet with categories and timestamps": lambda f: arrow_bytes(
        pa.parquet.write_table, f.astype({"city": "category", "joined": "datetime64[ns]"})
    ),
    "arrow file": lambda f: arrow_bytes(pa.feather.write_feather, f),
    "arrow stream": lambda f: arrow_bytes(write_stream, f),
}


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("path", ["data", "-"])
def test_a_file_as_people_save_it_gives_the_clean_result(frame, model, saver, path):
    saved = SAVERS[saver](frame)
    saved = saved.encode() if isinstance(saved, str) else saved
    Path("data").write_bytes(saved)
    assert_same_posterior(fit(path, "--target", "bought", stdin=saved), fit("clean.csv", "--target", "bought"))
    # The model keeps the clean file's reading, so another must be named.
    flags = ["--decimal", ","] * (b"2792,38" in saved) + ["--first-year", "1970"] * (saver == "month first")
    assert run("predict", model, path, *flags, stdin=saved).stdout == run("predict", model, "clean.csv").stdout


@pytest.mark.parametrize("seed", range(6))
def test_the_format_changes_nothing_for_a_random_table(seed):
    rng = np.random.default_rng(seed)
    rows, width = rng.integers(20, 200), rng.integers(1, 6)
    x = rng.normal(size=(rows, width)) * 10.0 ** rng.integers(-8, 8, width) * (rng.random((rows, width)) < 0.7)
    table = pd.DataFrame(x, columns=[f"V{j + 1}" for j in range(width)]).assign(label=rng.choice([-1, 1], rows))
    table.to_csv("a.csv", index=False)
    table.to_csv("b.csv", index=False, header=False, sep=";", decimal=",")
    table.to_parquet("a.parquet")
    lines = [
        " ".join([f"{y:+}", *(f"{j + 1}:{v}" for j, v in enumerate(row) if v)])
        for row, y in zip(x, table.label, strict=True)
    ]
    Path("a.svm").write_text("# a comment\n" + "\n".join(lines))
    expected = fit("a.csv", "--target", "label", "-o", "model")
    assert_same_posterior(fit("b.csv", "--no-header", "--target", f"V{width + 1}"), expected)
    assert_same_posterior(fit("a.parquet", "--target", "label"), expected)
    assert_same_posterior(fit("a.svm"), expected)
    assert run("predict", "model", "a.svm", "--format", "libsvm").stdout == run("predict", "model", "a.csv").stdout


def test_a_type_follows_from_the_whole_column_and_rows_keep_their_order():
    rows = 450_000
    lines = [
        f'{r},{r * 7 % 13 / 4},{"007" if r % 2 else "8" if r < 300_000 else "x9"},"a\nb",{int(r % 3 == 0)}\n'
        for r in range(rows)
    ]
    data = ("id,x,code,note,y\n" + "".join(lines)).encode()
    summary = fit("-", "--target", "y", "--draws", 256, "-o", "model", stdin=data)
    assert [c["name"] for c in summary["coefficients"]] == ["(Intercept)", "x", "code[8]", "code[x9]"]
    Path("data.csv").write_bytes(data)
    outputs = [run("predict", "model", "data.csv", "--keep", "id", "--threads", threads).stdout for threads in (1, 3)]
    assert outputs[0] == outputs[1]
    assert columns(outputs[0])["id"] == [str(r) for r in range(rows)]

    Path("data.csv").write_bytes(data + b"1,oops,8,,0\n")
    assert f"row {rows + 1} has 'oops'" in run("fit", "data.csv", "--target", "y", status=2).stderr
    assert f"row {rows + 1} has 'oops'" in run("predict", "model", "data.csv", status=2).stderr
    Path("data.csv").write_bytes(data + b"1,2\n")
    assert f"line {2 * rows + 2} has 2 cells" in run("fit", "data.csv", "--target", "y", status=2).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"x,y\n", "no rows"),
        (b"x,Y\n1,0\n2,1\n", "did you mean 'Y'"),
        (b"x,y\n1,0\n2,0\n", "only one value"),
        (b"x,y\n1,0\n2,1\n3,2\n", "'2' (row 3)"),
        (b"x,y\n1,0\ninf,1\n", "'x' is infinite in row 2"),
        (b"x,y\n1,0\n1e999,1\n", "'x' is infinite in row 2"),
        (b"x,y\n1,0\n2,1,9\n3,1\n", "line 3 has 3 cells"),
        (b"x,z,y\n1,2,0\n2,1\n", "line 3 has 2 cells"),
        (b'x,y\n1,0\n2,"1\n3,1\n', "quote in line 3"),
        (b"x,x,y\n1,2,0\n2,3,1\n", "two columns are named 'x'"),
        (b"x,y\n1,0\nGen\xe8ve,1\n", "line 3 is not UTF-8"),
        ("x,y\n1,0\n".encode("utf-16"), "not UTF-8"),
        (b"x;y\n1.234;0\n12;1\n", "--decimal"),
        (b"x,y\n01/02/2024,0\n03/04/2024,1\n", "--date-order"),
        (b"PK\x03\x04rest", "Excel"),
        (b"1 1:2\n0 1:x\n", "line 2 has '1:x'"),
        (gzip.compress(b"x,y\n1,0\n" * 99)[:-12], "Truncated"),
        (b"PAR1\x15rest of it", "Parquet"),
        (b"x,y\n" + b"a" * (2 << 20) + b",0\nb,1\n", "limit is 1 MiB"),
        (b"," * 200_000 + b"y\n", "limit is 100000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_leaves_the_output_alone(content, message):
    Path("data").write_bytes(content)
    Path("model").write_text("precious")
    error = run("fit", "data", "--target", "y", "-o", "model", status=2).stderr
    assert message in error
    assert "error: data: " in error
    assert Path("model").read_text() == "precious"
    assert sorted(path.name for path in Path().iterdir()) == ["data", "model"]


def test_an_empty_cell_in_a_file_of_one_column_keeps_its_row():
    fit("-", "--target", "y", "-o", "model", stdin=b"x,y\n1,0\n2,1\n3,0\n4,1\n")
    scores = columns(run("predict", "model", "-", stdin=b'x\n1\n\n""\n1\n').stdout)["p"]
    assert scores[1:3] == ["", ""]
    assert_close(scores[3:], float(scores[0]))
