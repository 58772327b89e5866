#!/usr/bin/env bash
# Installs what is missing for one purpose: system packages through apt, and Python ones into .deps.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(g++ cmake ninja-build python3 python3-dev python3-venv libcereal-dev libcli11-dev libeigen3-dev libfmt-dev libhwy-dev
  librandom123-dev libutf8proc-dev libxxhash-dev nlohmann-json3-dev)
wheels=(pyarrow==25.0.1)
if [[ $1 != build ]]; then
  packages+=(git libboost-context-dev libgmock-dev libgtest-dev pkg-config time)
  wheels+=(arviz "dask[array,dataframe,distributed]" matplotlib nanobind narwhals pandas polars pytest scikit-learn)
fi
case $1 in
  lint)
    packages+=(clang-format clang-tidy libomp-dev)
    wheels+=(mypy ruff pandas-stubs)
    ;;
  bench)
    packages+=(libgoogle-perftools-dev r-cran-glmmtmb r-cran-hsaur3 r-cran-kernlab r-cran-lme4 r-cran-loo r-cran-mass
      r-cran-mlbench r-cran-mlmrev r-cran-posterior r-cran-rstanarm)
    wheels+=(gpboost jax numpyro nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm torch)
    if command -v nvidia-smi >/dev/null; then wheels+=("jax[cuda13]"); fi
    ;;
  browser) packages+=(chromium) ;;
  sanitize) packages+=(clang libclang-rt-dev libomp-dev) ;;
esac

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu: install the like of ${packages[*]} yourself." >&2
else
  missing=()
  for package in "${packages[@]}"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null || missing+=("$package")
  done
  if ((${#missing[@]})); then
    root=()
    ((EUID == 0)) || root=(sudo)
    echo "Installing ${missing[*]}"
    "${root[@]}" apt-get update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  fi
fi

[[ -x .deps/bin/pip ]] || python3 -m venv .deps
stamp=.deps/installed-$(cksum <<<"${wheels[*]}" | cut -d' ' -f1)
if [[ ! -e $stamp ]]; then
  .deps/bin/python -m pip install --quiet "${wheels[@]}"
  touch "$stamp"
fi
