#!/usr/bin/env bash
# sanitize.sh address|thread|fuzz [JOBS]: builds with Clang's sanitizers, and runs the tests or the fuzzers.
set -euo pipefail
cd "$(dirname "$0")/.."
jobs=${2:-2}

configure() {
  cmake -G Ninja -B "$1" -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS_RELEASE="-O1 -gline-tables-only -Wno-pass-failed -march=native -DHWY_COMPILE_ONLY_STATIC" \
    -DLOGIS_TESTS=ON -DLOGIS_SANITIZE="$2" "${@:3}"
}
check_commands() {
  LOGIS_BUILD=$PWD/$1 PYTHONPATH=$PWD/build/python .deps/bin/python -m pytest -q "${@:2}"
}
export OMP_WAIT_POLICY=passive

case $1 in
  address)
    configure build-address address,undefined
    # With the toolkit, the emulated GPU's accesses are checked too.
    tests=logis_tests
    [[ -d build-address/tests/emulator ]] && tests=logis_emulated_tests
    cmake --build build-address -j "$jobs" --target $tests logis_cli
    build-address/$tests --gtest_brief=1 --gtest_filter="${FILTER:-*}"
    check_commands build-address tests/cli/test_reading.py
    ;;
  thread)
    configure build-thread thread -DLOGIS_CUDA=OFF
    cmake --build build-thread -j "$jobs" --target logis_tests logis_cli
    # LLVM's OpenMP tells the sanitizer of its barriers; its own insides, and Arrow's, are not instrumented.
    export TSAN_OPTIONS=ignore_noninstrumented_modules=1
    OMP_TOOL_LIBRARIES=$(clang++ -print-resource-dir)/../../libarcher.so
    export OMP_TOOL_LIBRARIES
    build-thread/logis_tests --gtest_brief=1 --gtest_filter='Library.*:CApi.*:Pitfalls.Another*:*/cpu_uncached'
    check_commands build-thread tests/cli/test_reading.py -k whole_column
    ;;
  fuzz)
    configure build-address address,undefined
    cmake --build build-address -j "$jobs" --target fuzz_{cells,csv,formula,libsvm,model_file}
    cd build-address
    mkdir -p corpus/{cells,csv,formula,libsvm,model_file}
    # shellcheck disable=SC2016
    printf '%s' 'y ~ 0 + (a+b+g)^2 - a:b + . * poly(a, log(b), degree=2):factor(c) + spline(sqrt(`odd name`), 3) + rbf(a,2)' >corpus/formula/seed
    printf '+1 qid:3 1:0.5 7:-2e3 # note\r\n0 2:1\n' >corpus/libsvm/lines
    printf '%s' '5 Jan 2024 10:30:01.5 PM+01:00' >corpus/cells/date
    printf '%s\n' '($1,234.50)' 8.500 None 12% >corpus/cells/numbers
    printf '%s\n' 01/02/24 13.02.2024 NA >corpus/cells/dates
    printf 'Title\n\nx;y;note\r\n1,5;0; "a\nb"\n;;\n' >corpus/csv/titled
    printf '  "x"   y\n"1"  0.5   1\n"2"  NA   0\n' >corpus/csv/aligned
    cp ../tests/released/*.logis corpus/model_file
    printf '%s\n' cells csv formula libsvm model_file |
      xargs -P "$jobs" -I{} env ./fuzz_{} corpus/{} -max_total_time="${SECONDS_EACH:-600}" -timeout=10 -verbosity=0 -print_final_stats=1
    ;;
esac
