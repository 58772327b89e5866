"""The manual's commands and programs run, and print what it shows."""

import os
import re
import sys

import numpy as np
import pytest
from helpers import BUILD, ROOT, blocks, run

PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted((ROOT / "docs").glob("*.md")))]
NUMBER = r"(?<![\w.])-?\d[\d.]*(?:e[-+]\d+)?"


def alike(shown, printed):
    """Another processor rounds otherwise."""
    if re.sub(NUMBER, "#", shown).split() != re.sub(NUMBER, "#", printed).split():
        return False
    expected, found = (np.array(re.findall(NUMBER, line), dtype=float) for line in (shown, printed))
    return np.allclose(found, expected, rtol=0.1, atol=1e-3) and np.allclose(found[:1], expected[:1], rtol=0.01)


@pytest.mark.parametrize("page", PAGES)
def test_examples_run_and_print_what_is_shown(page):
    commands = [block for block in blocks(page, "sh") if block.startswith("logis ")]
    for script in (ROOT / "examples").glob("make_*.py"):
        run(script, program=sys.executable)
    run("fit", "loans.csv", "--target", "defaulted", "-o", "loans.logis")
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    printed = run("-e", "-c", "\n".join(commands), program="bash", env=environment).stdout
    printed += run("-c", "\n".join(blocks(page, "python")), program=sys.executable).stdout
    for shown in "".join(blocks(page, "text")).splitlines():
        assert any(alike(shown, line) for line in printed.splitlines()), shown


@pytest.mark.parametrize("page", PAGES)
def test_links_and_source_files_exist(page):
    path = ROOT / page
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```", "", path.read_text())):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
    for source in re.findall(r"`(\w+/[\w/]+\.(?:cpp|hpp|py|sh))`", path.read_text()):
        assert (ROOT / source).exists() or (ROOT / "host" / source).exists(), source
