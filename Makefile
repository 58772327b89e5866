# Each target installs what it lacks, on Debian 12 or Ubuntu 24.04 and later. Elsewhere, use the CMake presets.
PYTHON := .deps/bin/python
JOBS ?= $(shell nproc)
CONFIGURE ?=
BENCH ?=
WHEEL_PYTHON ?= python3

.PHONY: all deps demo wheel gpu-pack test test-build bench lint format sanitize sanitize-more fuzz clean

all: deps
	cmake --preset default $(CONFIGURE)
	cmake --build build -j $(JOBS) --target logis_cli

deps:
	@cmake/install-dependencies.sh build

demo: all
	@mkdir -p build/demo
	cd build/demo && ../../$(PYTHON) ../../examples/make_loans.py
	cd build/demo && ../logis fit loans.csv --target defaulted -o loans.logis
	cd build/demo && ../logis predict loans.logis applicants.csv --keep id --interval 0.9

wheel: deps
	cmake/wheel.sh $(WHEEL_PYTHON) dist

gpu-pack: CONFIGURE += -DLOGIS_ONE_GPU_ARCHITECTURE=OFF
gpu-pack: test-build
	bench/gpu/pack.sh

test-build:
	@cmake/install-dependencies.sh test
	cmake --preset test $(CONFIGURE)
	cmake --build build -j $(JOBS)

test: test-build
	ctest --preset test -j $(JOBS) --exclude-regex packaging

# The tests of one folder of tests/. Those in C++ need only their own program.
CPP_TESTS := $(addprefix test-,kernels base table design rows model inference multilevel posterior api)
$(CPP_TESTS): test-%:
	@test -d build/tests || $(MAKE) test-build
	cmake --build build -j $(JOBS) --target logis_tests
	build/logis_tests --gtest_brief=1 $*

test-%: test-build
	ctest --preset test --tests-regex '^$*$$'

bench: test-build
	@cmake/install-dependencies.sh bench
	PYTHONPATH=build/python $(PYTHON) -m bench.speed $(BENCH)

lint: test-build
	@cmake/install-dependencies.sh lint
	cmake/lint.sh $(JOBS)

format:
	@cmake/install-dependencies.sh lint
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs clang-format -i
	$(PYTHON) -m ruff format .

sanitize:
	@cmake/install-dependencies.sh sanitize
	cmake --preset sanitize
	cmake --build build-sanitize -j $(JOBS) --target logis_tests
	ctest --preset sanitize -j $(JOBS)

sanitize-more: test-build
	@cmake/install-dependencies.sh sanitize
	tests/sanitize.sh address $(JOBS)
	tests/sanitize.sh thread $(JOBS)

fuzz:
	@cmake/install-dependencies.sh sanitize
	tests/sanitize.sh fuzz $(JOBS)

clean:
	rm -rf build build-* dist
