"""Saves an example's figure where its command line says, or else under its own name in the current folder."""

import sys
from pathlib import Path

from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def save(figure: Figure) -> None:
    path = sys.argv[1] if len(sys.argv) > 1 else Path(sys.argv[0]).with_suffix(".png").name
    figure.savefig(path, dpi=90)
    print(f"wrote {path}")
