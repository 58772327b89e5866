"""The report as a browser sees it, and the other commands that draw."""

import json
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import assert_close, columns, run

HOSTILE = "<script>document.title='run'</script><img src=x>"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text.append(data)


def in_browser(path):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    flags = (
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        f"--user-data-dir={Path('profile').absolute()}",
    )
    return Page(run(*flags, "--dump-dom", Path(path).absolute().as_uri(), program="chromium", timeout=120).stdout)


@pytest.mark.parametrize("view", [lambda path: Page(Path(path).read_text()), in_browser], ids=["parsed", "chromium"])
@pytest.mark.parametrize(
    ("features", "chart"),
    [
        (HOSTILE, "The predictive curve"),
        (f"{HOSTILE},city", "city = Genève"),
        (f"{HOSTILE},joined", "The predictive surface"),
    ],
    ids=["curve", "curves", "surface"],
)
def test_the_report_is_self_contained_and_names_stay_text(frame, view, features, chart):
    frame.rename(columns={"age": HOSTILE}).to_csv("data.csv", index=False)
    run("fit", "data.csv", "--target", "bought", "--features", features, "-o", "model")
    run("report", "model", "--data", "data.csv", "-o", "report.html")
    page = view("report.html")
    assert not {"script", "img", "link", "a"} & set(page.tags)
    assert not [value for name, value in page.attributes if name in ("src", "href") or "nan" in (value or "")]
    assert {HOSTILE, chart, "The calibration curve", "The largest weights by rank", "Marginal densities"} <= set(
        page.text
    )
    assert any(text.startswith("reliable: ") for text in page.text)


@pytest.mark.parametrize(
    ("flags", "status"), [("--method prior --draws 1", 3), ("--method smc --prior cauchy", 0), ("--method laplace", 0)]
)
@pytest.mark.usefixtures("model")
def test_every_kind_of_model_has_a_report(flags, status):
    verdict = json.loads(
        run("fit", "clean.csv", "--target", "bought", *flags.split(), "-o", "other", "--json", status=status).stdout
    )["verdict"]
    run("report", "other", "-o", "report.html", status=status)
    assert verdict in Page(Path("report.html").read_text()).text


def test_tail_reaches_what_the_draws_cannot(frame, model):
    frame.head(6).to_csv("points.csv", index=False)
    counted = columns(run("predict", model, "points.csv", "--below", 0.5).stdout)["p_below"]
    aimed = columns(run("tail", model, "clean.csv", "--at", "points.csv", "--below", 0.5).stdout)
    assert (list(aimed), aimed["p_below"][5]) == (["p_below", "se", "pareto_k"], "")
    assert_close(aimed["p_below"][:5], np.array(counted[:5], dtype=float), atol=0.03)
    rare = columns(run("tail", model, "clean.csv", "--at", "points.csv", "--below", 0.02).stdout)
    assert all(0 < float(se) < 0.05 * float(p) < 1e-6 for p, se in zip(rare["p_below"][:5], rare["se"], strict=False))
    assert "not the data" in run("tail", model, "points.csv", "--at", "points.csv", "--below", 0.5, status=2).stderr


def test_bench_charts_time_against_size():
    run("bench", "--rows", 3000, "--columns", 3, "--draws", 512, "--chart", "chart.svg")
    assert "cpu" in "".join(ElementTree.parse("chart.svg").getroot().itertext())
