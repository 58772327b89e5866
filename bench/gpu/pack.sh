#!/usr/bin/env bash
# pack.sh [--emulated]: writes all that the GPU checks need to dist/gpu-pack, which can be moved to another machine.
# It needs the test build. PYTHON_312 names a Python 3.12, and SHARED a folder with acceptance/ and data/.
# With --emulated, the folder runs here, on the emulated GPU.
set -euo pipefail
cd "$(dirname "$0")/../.."
pack=$PWD/dist/gpu-pack
shared=${SHARED:-../shared}
python=$(PYENV_VERSION=3.12 "${PYTHON_312:-python3.12}" -c 'import sys; print(sys.executable)')
largest_mib=50

rm -rf "$pack"
cmake --install build --prefix "$pack" --strip >/dev/null

cmake -S python -B build/python-3.12 -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$pack" \
  -DPython_EXECUTABLE="$python" -Dnanobind_ROOT="$(.deps/bin/python -m nanobind --cmake_dir)" >/dev/null
cmake --build build/python-3.12 >/dev/null
[[ -d build/python-3.12/wheels ]] ||
  "$python" -m pip install --quiet --disable-pip-version-check --no-compile --target build/python-3.12/wheels narwhals
cp -r build/python-3.12/wheels "$pack/python"
cp -rL build/python-3.12/logis "$pack/python"

tests=build/logis_tests
if [[ ${1:-} == --emulated ]]; then
  tests=build/logis_emulated_tests
  strip -o "$(realpath "$pack/lib/liblogis.so")" build/emulated/liblogis.so
  cp "$(ldd $tests | awk '/libboost_context/ { print $3 }')" "$pack/lib/logis"
fi
strip -o "$pack/bin/logis_tests" $tests
for helper in logis_from_cpp logis_twice; do strip -o "$pack/bin/$helper" build/$helper; done
cp "$(ldd $tests | awk '/libgomp/ { print $3 }')" "$pack/lib/logis"
rm -rf "$pack"/{include,share,python/bin} "$pack"/lib/{cmake,pkgconfig} "$pack"/lib/logis/lib{arrow,parquet}*

git ls-files -co --exclude-standard 'bench/*.py' 'tests/*.py' pyproject.toml | xargs cp --parents -t "$pack"
cp bench/gpu/run.sh "$pack"
git describe --always --dirty >"$pack/commit"
if [[ -f $shared/acceptance/cases.json ]]; then
  mkdir -p "$pack/shared/acceptance"
  cp "$shared"/acceptance/{check.py,cases.json} "$pack/shared/acceptance"
  "$python" -c 'import json, sys; print(*{case["file"] for case in json.load(sys.stdin)}, sep="\n")' \
    <"$shared/acceptance/cases.json" | sed 's|^|data/|' | tar -czhf "$pack/shared/data.tar.gz" -C "$shared" -T -
fi

mib=$(du -sm --apparent-size "$pack" | cut -f1)
echo "dist/gpu-pack has $mib MiB. Copy it to a machine with a GPU, and run its run.sh."
((mib < largest_mib))
