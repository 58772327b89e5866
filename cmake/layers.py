"""Fails if an include runs upward through the layers, or if host/ has a loose source file."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# From the bottom up. Each may include itself and those before it; the clients may include only the first.
HOST = [
    f"host/{name}"
    for name in ("base", "table", "design", "rows", "model", "inference", "multilevel", "posterior", "api")
]
LAYERS = ["include/logis", "kernels", *HOST]
ALLOWED = {layer: LAYERS[: k + 1] for k, layer in enumerate(LAYERS)} | {c: [LAYERS[0], c] for c in ("cli", "python")}

faults = [f"{path} is in no layer" for path in (ROOT / "host").glob("*.[ch]*")]
faults += [
    f"{path} is no known layer"
    for path in (ROOT / "host").iterdir()
    if path.is_dir() and f"host/{path.name}" not in HOST
]
for layer, allowed in ALLOWED.items():
    for path in (ROOT / layer).rglob("*.[ch]*"):
        for name in re.findall(r'^#include "(.*)"', path.read_text(errors="replace"), re.MULTILINE):
            if not re.sub("^logis/", "include/logis/", name).startswith(tuple(f"{folder}/" for folder in allowed)):
                faults.append(f"{path} may not include {name}")
sys.exit("\n".join(faults) or 0)
