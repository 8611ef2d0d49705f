# ONNX Runtime has no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# `mlflow models serve` and DVC start their commands by name.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: install demo test test-slow test-team test-real lint bench constraints

install: .venv/installed-all

.venv/installed-all: EXTRAS := train,transformers,team,ray,dev
.venv/installed-train: EXTRAS := train
.venv/installed-all .venv/installed-train: pyproject.toml constraints.txt
	@$(PYTHON) -c '' || { echo "mavidh needs $(PYTHON): install it, or give its path as PYTHON=..."; exit 1; }
	@test -x $(BIN)/pip && test "$$($(BIN)/python -V)" = "$$($(PYTHON) -V)" || $(PYTHON) -m venv --clear .venv
	@echo "Installing mavidh[$(EXTRAS)] into .venv; the first time takes a few minutes."
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[$(EXTRAS)]'
	@touch .venv/installed-train $@

demo: .venv/installed-train
	@$(BIN)/mavidh demo $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

test-slow: install
	$(BIN)/pytest -m slow $(ARGS)

# Needs PostgreSQL, SeaweedFS and Compose on PATH: see docs/team.md.
test-team: install
	$(BIN)/pytest -m team $(ARGS)

# Needs MAVIDH_DATA_DIR, a folder that `mavidh download` filled.
test-real: install
	$(BIN)/pytest -m real_data $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

# Pins what is installed now. Torch's own requirements pin its CUDA libraries, which differ by platform.
# Pins with a marker, for macOS 14, are kept, and changed by hand.
constraints:
	kept="$$(grep ';' constraints.txt)"; \
	skipped="$$(echo "$$kept" | cut -d= -f1 | tr '\n' '|')mavidh|pip|nvidia-.*|cuda-.*|triton"; \
	installed="$$($(BIN)/pip list --format=freeze)" && \
	{ echo "$$installed" | grep -viE "^($$skipped)=="; echo "$$kept"; } > constraints.txt
