# Each target installs what it needs into .venv, once.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The tests use one process per core, so BLAS must not start threads as well.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1

.PHONY: demo test lint docs paper bench

demo: $(VENV)/.installed
	$(BIN)/python vignettes/nir_calibration.py

test: $(VENV)/.installed-test
	$(ONE_THREAD) $(BIN)/python -m pytest -q -n auto $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.installed-docs
	$(ONE_THREAD) $(BIN)/python -m sphinx -W --keep-going -b html docs build/html

# DATA is a folder of the paper's raw data; the script's --help describes the files.
paper: $(VENV)/.installed
	$(ONE_THREAD) $(BIN)/python vignettes/nguyen_rocke_tables.py "$(DATA)"

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.installed-%: setup.cfg | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
