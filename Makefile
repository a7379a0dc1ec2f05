# Ray has no build for a later Python. A GPU machine's own may be older.
PYTHON ?= python$(shell cat .python-version)
GPU_PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test-tools test test-gpu lint check bench bench-gpu

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -e .
	touch $@

$(VENV)/.developing: $(VENV)/.installed
	$(BIN)/pip install -e '.[dev,bench]'
	touch $@

demo: install
	$(BIN)/platform submit more demo

# The product needs none of these programs. The tests do.
test-tools:
	tests/install-tools.sh

test: $(VENV)/.developing test-tools
	$(BIN)/pytest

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

check: lint test

bench: $(VENV)/.developing
	$(BIN)/python -m benchmarks $(NAMES)
