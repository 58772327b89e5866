#!/usr/bin/env bash
# run.sh [PART ...]: all that needs a GPU, from the folder that 'make gpu-pack' writes.
# The parts are tests, acceptance, speed, sanitizer, peers and choice; by default all run, the most telling first.
# Every step runs even if one fails, the exit status counts the failures, and the output also goes to $OUT/report.txt.
set -u
here=$(cd "$(dirname "$0")" && pwd)
report=$(realpath "${OUT:-.}")/report.txt
python=${PYTHON:-python3}
part_seconds=${PART_SECONDS:-470}
cd "$here" || exit 1

arrow=$("$python" -c 'import pyarrow; print(pyarrow.get_library_dirs()[0])') || exit 1
export LD_LIBRARY_PATH=$here/lib:$here/lib/logis:$arrow${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export PATH=$PATH:/usr/local/cuda/bin PYTHONPATH=$here/python PYTHONDONTWRITEBYTECODE=1
export LOGIS_REQUIRE_GPU=1 LOGIS_BUILD=$here/bin

[[ -d shared/data || ! -f shared/data.tar.gz ]] || tar -xzf shared/data.tar.gz -C shared
[[ ! -d shared/data ]] || cases=--cases=shared

failures=0
say() { echo "$*" | tee -a "$report"; }

step() {
  local start=$SECONDS
  say "== $*"
  timeout $((deadline > SECONDS ? deadline - SECONDS : 1)) "$@" 2>&1 | tee -a "$report"
  local status=${PIPESTATUS[0]}
  ((status == 0)) || failures=$((failures + 1))
  say "== exit status $status after $((SECONDS - start)) s"
}

# lacks WHAT COMMAND...: whether the command fails, in which case it says what is being left out.
lacks() {
  "${@:2}" >/dev/null 2>&1 && return 1
  say "== SKIPPED for want of $1"
}

benchmark() {
  lacks "scikit-learn" "$python" -c 'import sklearn' || step "$python" -m bench.speed "$@" --logis bin/logis ${cases:-}
}

say "commit $(cat commit); $(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null); $(nproc) threads"
[[ $# -gt 0 ]] || set -- tests acceptance speed sanitizer peers choice
for part in "$@"; do
  deadline=$((SECONDS + part_seconds))
  case $part in
    tests)
      step bin/logis devices --check
      step env LOGIS_SEEDS="${LOGIS_SEEDS:-1000}" bin/logis_tests --gtest_brief=1 --gtest_filter='*cuda*:*Cuda*'
      lacks "pytest, scikit-learn or pandas" "$python" -c 'import pandas, pytest, sklearn' ||
        step "$python" -m pytest -q tests/python/test_estimator.py -k gpu_input_gives
      ;;
    acceptance)
      lacks "the acceptance cases" test -d shared/acceptance && continue
      for kernel in fused gemm; do
        step "$python" shared/acceptance/check.py bin/logis --device cuda --kernel $kernel ${CASES:-}
      done
      ;;
    speed)
      step bin/logis bench --rows "${BENCH_ROWS:-581012}" --columns 54
      benchmark cases floors --device cuda
      ;;
    sanitizer)
      lacks compute-sanitizer compute-sanitizer --version && continue
      for tool in memcheck initcheck synccheck; do
        step env LOGIS_SEEDS=20 compute-sanitizer --tool $tool --error-exitcode 1 bin/logis_tests --gtest_brief=1 \
          --gtest_filter='Cuda*:*/cuda_fused:*/cuda_gemm_streamed'
      done
      ;;
    peers) benchmark fit-peers predict-peers --device cuda ;;
    choice) benchmark choice ;;
    *) step false "there is no part $part" ;;
  esac
done
say "$failures steps failed"
exit $failures
