#!/usr/bin/env bash
# Formatting and static checks of all the code, with warnings as errors. Needs the test build.
set -euo pipefail
cd "$(dirname "$0")/.."

git ls-files '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs clang-format --dry-run --Werror
python3 cmake/layers.py
.deps/bin/ruff format --check --quiet .
.deps/bin/ruff check --quiet .
MYPYPATH=python .deps/bin/mypy
.deps/bin/python cmake/tidy.py build "${1:-2}"
