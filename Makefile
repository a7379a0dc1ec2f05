# Ray has no build for a later Python. A GPU machine's own may be older.
PYTHON ?= python$(shell cat .python-version)
GPU_PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOCK := constraints.txt

.PHONY: install demo test-tools test test-cluster test-gpu lint docs check bench bench-gpu

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml $(LOCK)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -c $(LOCK) -e .
	touch $@

$(VENV)/.developing: $(VENV)/.installed
	$(BIN)/pip install -c $(LOCK) -e '.[dev,bench]'
	touch $@

demo: install
	$(BIN)/platform submit more demo

# The product needs none of these programs. The tests do.
test-tools:
	tests/install-tools.sh

# Three processes keep two cores busy, since many tests wait for servers.
test: $(VENV)/.developing test-tools
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile

# Faults, Slurm and reboots on test hosts, as root. Plain pytest does not collect these.
test-cluster: $(VENV)/.developing
	tests/install-tools.sh slurm
	$(BIN)/pytest -o python_files='slow_*.py' tests/hosts tests/cluster

# For a GPU machine's own Python, 3.12 or later. It needs torch, triton, numba,
# scipy, pluggy, pytest and hypothesis, but not this package's other dependencies.
BARE := PYTHONPATH=platform:kernels:plugins/more:plugins/baselines $(GPU_PYTHON)

test-gpu:
	$(BARE) -c 'import torch; assert torch.cuda.is_available(), "this machine has no CUDA device"'
	$(BARE) -m pytest -m gpu tests/kernels tests/engine/test_devices.py

bench-gpu:
	$(BARE) -m benchmarks kernels

lint: $(VENV)/.developing
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/reference.py

check: lint test

bench: $(VENV)/.developing
	$(BIN)/python -m benchmarks $(NAMES)

# Record the newest releases that fit together. Run `make check` before keeping them.
.PHONY: lock
lock:
	set -e; fresh=$$(mktemp -d); trap 'rm -r "$$fresh"' EXIT; $(PYTHON) -m venv "$$fresh"; \
	"$$fresh/bin/pip" install '.[dev,bench]'; \
	"$$fresh/bin/pip" list --format=freeze --exclude scenebench --exclude pip > $(LOCK)

# Two whole installs, from the wheel and from this repository's last commit. Each takes minutes.
.PHONY: test-install
test-install: $(VENV)/.developing
	SCENEBENCH_TEST_INSTALL=1 $(BIN)/pytest tests/test_install.py tests/scaffold/test_outside.py
