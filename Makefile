# Every target installs what it needs into .venv. Name an interpreter with `make PYTHON=...`.

VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOCKED := $(PIP) --constraint constraints.txt
PROTOC := $(BIN)/python -m grpc_tools.protoc -Iproto

TORCH := torch==2.13.0
TORCH_CPU_INDEX := https://download.pytorch.org/whl/cpu

.PHONY: install install-local demo test lint bench proto lock
# Two pips in one environment would undo each other's work.
.NOTPARALLEL:

install: $(VENV)/.installed

install-local: $(VENV)/.local

demo: $(if $(MODEL_URL),install,install-local)
	@$(BIN)/python examples/triage/demo.py

test: $(VENV)/.dev $(VENV)/.local
	$(BIN)/pytest

lint: $(VENV)/.dev $(VENV)/.local
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/fan_out.py

proto: $(VENV)/.dev
	$(PROTOC) --python_out=libs --pyi_out=libs proto/folkmoot/v1/*.proto
	$(PROTOC) --grpc_python_out=libs proto/folkmoot/v1/gateway.proto

# Pins that still fit are kept. `make lock LOCK_FLAGS=--upgrade` moves them.
lock: | $(BIN)/pip
	$(PIP) uv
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

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(LOCKED) --editable '.[triage]'
	$(BIN)/python -m folkmoot.cli.nats_binary
	@touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(LOCKED) --editable '.[dev]'
	@touch $@

# On Linux, plain torch brings gigabytes of CUDA. With no GPU the CPU build goes in first, and
# pip then finds the requirement met.
$(VENV)/.local: $(VENV)/.installed
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi --list-gpus 2>/dev/null | grep -q '^GPU'; then \
	    echo 'No NVIDIA GPU: installing the CPU build of torch'; \
	    $(PIP) --no-deps '$(TORCH)+cpu' 2>/dev/null || \
	    $(PIP) --no-deps '$(TORCH)+cpu' --index-url $(TORCH_CPU_INDEX); \
	fi
	$(LOCKED) --editable '.[local]'
	@touch $@
