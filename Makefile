# make            the demo study            make bach10 BACH10_PATH=FOLDER
# make test       lint, types and tests     make choralebricks
# make ui         browse runs in MLflow     make melody (docs/melody.md)
# make test-slow  the slower tests          make ensemble (docs/ensemble.md)
#                                           make an4 AN4_PATH=FOLDER
# make fair_bach10, fair_an4  the fair comparison (docs/overview.md)
# make melody_model, ensemble_model  the shipped models (see their cards)
# make overview   the committed overview, from results/reference
# make test-oldest  the layer alone, on its oldest libraries (needs micromamba)
# make versions   after a refactor, so that no run is trained again (docs/identity.md)

PYTHON ?= python3
CORES ?= all
PORT ?= 5000

BIN := .venv/bin
PIP := $(BIN)/python -m pip
LOCK := requirements.lock
TORCH := $(shell grep -s '^torch==' $(LOCK))
SNAKEMAKE := $(BIN)/snakemake --cores $(CORES)
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder --durations=15

STUDIES := $(basename $(notdir $(wildcard workflow/studies/*.yaml)))

.PHONY: demo $(STUDIES) melody_first vocoder overview ui test test-slow test-oldest lint pytest versions lock install

demo: install
	$(SNAKEMAKE)

$(STUDIES): install
	$(SNAKEMAKE) --configfile workflow/studies/$@.yaml

melody_model: melody_first
melody_first: vocoder
	$(SNAKEMAKE) --configfile workflow/studies/melody_model.yaml --config 'enabled=[first]'
	$(BIN)/dcrf-bench export model results/melody_model --force -o results/melody_model/first.safetensors

# It has no wheel for Linux or macOS, so only that study asks for a C++ compiler.
vocoder: install
	$(PIP) install --quiet --constraint $(LOCK) pyworld

overview: install
	$(BIN)/dcrf-bench report results/reference reports/reference
	cp reports/reference/tables/overview.csv results/reference/overview.csv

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
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

# The layer's own wheel, beside the oldest torch, NumPy and Numba that it claims and nothing else.
# They come from conda-forge, because PyPI has only torch's CUDA build.
OLDEST := $(shell sed -n 's/^dependencies = \[\(.*\)\]/\1/p' layer/pyproject.toml 2>/dev/null | tr -d '",>' | sed 's/torch/pytorch-cpu/')
test-oldest: install
	rm -rf build/oldest
	micromamba create --yes --quiet --prefix $(CURDIR)/build/oldest --override-channels --channel conda-forge python=3.11 pip $(OLDEST)
	cd layer && ../$(BIN)/python -m hatchling build --target wheel --directory ../build/oldest/wheel
	build/oldest/bin/python -m pip install --quiet --no-index --no-deps build/oldest/wheel/*.whl
	cd build/oldest && OMP_NUM_THREADS=1 bin/python -I -m dcrf_bench.crf.contract

# After an upgrade in .venv. The peers of `dcrf-bench speed` are locked too.
lock: install
	$(PIP) install --quiet --editable '.[dev,peers]'
	{ grep '^#' $(LOCK); $(PIP) freeze --exclude-editable | sed 's/+cpu$$//'; } > $(LOCK).new
	mv $(LOCK).new $(LOCK)

versions: install
	$(BIN)/python -m tests.frozen.renew $(RAISE)

install: .venv/.installed

# Where the pinned versions have wheels. Elsewhere pip would fail late, or start to compile.
define SUPPORTED
import platform, sys
system, machine, (libc, release) = platform.system(), platform.machine(), platform.libc_ver()
def at_least(version, *least):
    return tuple(int(part) for part in version.split(".")[:2]) >= least
if system == "Darwin":
    release = platform.mac_ver()[0]
    fits = machine == "arm64" and at_least(release, 14)
else:
    fits = system == "Linux" and machine in ("x86_64", "aarch64") and libc == "glibc" and at_least(release, 2, 28)
if not fits:
    sys.exit("dcrf-bench needs Linux with glibc 2.28 or newer (on Windows, WSL 2), or macOS 14 or newer on Apple silicon. "
             "This Python is for " + " ".join(filter(None, [system, machine, libc, release])))
if not (3, 11) <= sys.version_info[:2] <= (3, 13):
    sys.exit("dcrf-bench needs Python 3.11 to 3.13, not %d.%d. Name another: make PYTHON=python3.11" % sys.version_info[:2])
endef
.venv/.installed: export SUPPORTED := $(SUPPORTED)

# On Linux, PyPI's torch is the CUDA build, of several GB. With no NVIDIA GPU here, and no SLURM to
# reach one, take the CPU build: from pip's own sources if they have it, else from PyTorch's index.
.venv/.installed: pyproject.toml $(wildcard $(LOCK) workflow/without-dependencies.txt)
	@$(if $(wildcard $(BIN)/pip),$(BIN)/python,$(PYTHON)) -c "$$SUPPORTED"
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	if [ "$$(uname -s)" = Linux ] && ! command -v sbatch >/dev/null && ! nvidia-smi -L 2>/dev/null | grep -q GPU; then \
		$(PIP) install --quiet --no-deps $(TORCH)+cpu 2>/dev/null || \
		$(PIP) install --no-deps $(TORCH)+cpu --index-url https://download.pytorch.org/whl/cpu || \
		echo "No CPU build of torch was found, so the default build is installed."; \
	fi
	$(PIP) install --quiet --constraint $(LOCK) --editable '.[dev]'
	$(PIP) install --quiet --constraint $(LOCK) --no-deps -r workflow/without-dependencies.txt
	touch $@
