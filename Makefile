# make            the demo study            make bach10 BACH10_PATH=FOLDER
# make test       lint, types and tests     make choralebricks
# make ui         browse runs in MLflow

PYTHON ?= python3
CORES ?= all
PORT ?= 5000

BIN := .venv/bin
PIP := $(BIN)/python -m pip
TORCH := $(shell grep -o 'torch==[0-9.]*' pyproject.toml | head -n 1)
SNAKEMAKE := $(BIN)/snakemake --cores $(CORES)

.PHONY: demo bach10 choralebricks ui test lint pytest install

demo: install
	$(SNAKEMAKE)

bach10 choralebricks: install
	$(SNAKEMAKE) --configfile workflow/studies/$@.yaml

ui: install
	$(BIN)/dcrf-bench ui --port $(PORT)

test: install
	$(MAKE) --jobs=2 lint pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: install
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder --durations=15

install: .venv/.installed

# On Linux, PyPI's torch is the CUDA build, of several GB. Without an NVIDIA GPU, take the CPU
# build: from pip's own sources if they have it, else from PyTorch's index.
.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	if [ "$$(uname -s)" = Linux ] && ! nvidia-smi -L 2>/dev/null | grep -q GPU; then \
		$(PIP) install --quiet --no-deps $(TORCH)+cpu 2>/dev/null || \
		$(PIP) install --no-deps $(TORCH)+cpu --index-url https://download.pytorch.org/whl/cpu || \
		echo "No CPU build of torch was found, so the default build is installed."; \
	fi
	$(PIP) install --quiet --editable '.[dev]'
	touch $@
