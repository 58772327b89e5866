#!/usr/bin/env bash
# wheel.sh PYTHON FOLDER: builds a wheel for that Python, with every library but Arrow, glibc and libstdc++ inside it.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$1" -m venv "$scratch/tools"
export PATH=$scratch/tools/bin:$PATH
pip install --quiet --disable-pip-version-check auditwheel patchelf
pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$scratch" "$root"
auditwheel repair --exclude 'libarrow*' --exclude 'libparquet*' --wheel-dir "$2" "$scratch"/logis-*.whl
