# Every target installs what it needs into .venv. Name an interpreter with `make PYTHON=...`.

VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# uv installs the same versions far sooner. `make UV=` keeps to pip, and so to pip's settings.
UV := $(shell command -v uv)
INSTALL := $(if $(UV),$(UV) pip install --quiet --python $(BIN)/python,$(PIP))
LOCKED := $(INSTALL) --constraint constraints.txt
# A stack is many processes, which would all compile the same modules at once, and do so at every
# start under PYTHONDONTWRITEBYTECODE. Some packages ship files meant for a newer Python.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j0
COMPILE_PACKAGES := $(COMPILE) -x '/site-packages/(pip|.*/tests|transformers/models)/' \
    $(VENV)/lib || true
PROTOC := $(BIN)/python -m grpc_tools.protoc -Iproto

TORCH := torch==2.13.0
TORCH_CPU_INDEX := https://download.pytorch.org/whl/cpu
# Tests spend much of their time waiting, so two cores keep three workers going.
WORKERS := 3

.PHONY: simulate install install-local install-dev demo test test-full lint bench chaos fuzz release-fixtures references proto lock
# Two pips in one environment would undo each other's work.
.NOTPARALLEL:

install: $(VENV)/.installed

install-local: $(VENV)/.local

install-dev: $(VENV)/.dev $(VENV)/.local

demo: $(if $(MODEL_URL),install,install-local)
	@$(BIN)/python examples/triage/demo.py

# A file's tests share a stack, so they go to one worker, in the order that tests/conftest.py gives.
test: install-dev
	@$(COMPILE) libs services || true
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder \
	    --durations 10 $(PYTEST_FLAGS)

test-full: PYTEST_FLAGS += --full
test-full: test

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev | $(BIN)/uv
	$(BIN)/python benchmarks/against_peers.py

chaos: $(VENV)/.dev
	PYTHONPATH=tests $(BIN)/python -m chaos $(CHAOS_FLAGS)

fuzz: $(VENV)/.dev
	$(BIN)/pytest tests/fuzz --full $(PYTEST_FLAGS)

release-fixtures: $(VENV)/.dev
	PYTHONPATH=tests $(BIN)/python -m upgrades.record

# SEED=N replays one history, and BUG=NAME plants a bug. See CONTRIBUTING.md.
simulate: $(VENV)/.dev
	PYTHONPATH=tests $(BIN)/python -m simulation \
	    $(HISTORIES:%=--histories %) $(SEED:%=--seed %) $(BUG:%=--bug %)

references: $(VENV)/.dev
	PYTHONPATH=tests $(BIN)/python -m manual.references

proto: $(VENV)/.dev
	$(PROTOC) --python_out=libs --pyi_out=libs proto/folkmoot/v1/*.proto
	$(PROTOC) --grpc_python_out=libs proto/folkmoot/v1/gateway.proto

# Pins that still fit are kept. `make lock LOCK_FLAGS=--upgrade` moves them.
lock: | $(BIN)/uv
	echo '$(TORCH)' | $(BIN)/uv pip compile pyproject.toml --constraints - --all-extras \
	    --universal --python-version 3.11 --no-annotate --custom-compile-command 'make lock' \
	    --quiet --output-file constraints.txt $(LOCK_FLAGS)

$(BIN)/pip:
	@for python in $(or $(PYTHON),python3 python3.13 python3.12 python3.11); do \
	    if $$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then \
	        echo "Making $(VENV) with $$($$python --version). Installing takes a few minutes."; \
	        exec $$python -m venv $(VENV); \
	    fi; \
	done; \
	echo 'Folkmoot needs Python 3.11 or later. Install it, or name it: make PYTHON=...' >&2; \
	exit 1

$(BIN)/uv: | $(BIN)/pip
	$(PIP) uv==0.13.15

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(LOCKED) --editable '.[triage]'
	$(BIN)/python -m folkmoot.cli.operating.nats_binary
	@$(COMPILE_PACKAGES)
	@touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(LOCKED) --editable '.[dev]'
	@$(COMPILE_PACKAGES)
	@touch $@

# On Linux, plain torch brings gigabytes of CUDA. With no GPU the CPU build goes in first, and
# the requirement is then met. It comes through pip, whose settings may name a nearer copy.
$(VENV)/.local: $(VENV)/.installed
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi --list-gpus 2>/dev/null | grep -q '^GPU'; then \
	    echo 'No NVIDIA GPU: installing the CPU build of torch'; \
	    $(PIP) --no-deps '$(TORCH)+cpu' 2>/dev/null || \
	    $(PIP) --no-deps '$(TORCH)+cpu' --index-url $(TORCH_CPU_INDEX); \
	fi
	$(LOCKED) --editable '.[local]'
	@$(COMPILE_PACKAGES)
	@touch $@
