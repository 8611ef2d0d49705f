PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# `mlflow models serve` and DVC start their commands by name.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: install demo test test-slow test-real lint constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mavidh needs Python 3.11 or newer")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[train,dev]'
	touch $@

demo: install
	@$(BIN)/mavidh demo

test: install
	$(BIN)/pytest

test-slow: install
	$(BIN)/pytest -m slow

# Needs MAVIDH_DATA_DIR, a folder that `mavidh download` filled.
test-real: install
	$(BIN)/pytest -m real_data

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins what is installed now. Torch's own requirements pin its CUDA libraries, which differ by platform.
constraints:
	$(BIN)/pip list --format=freeze --exclude-editable | grep -viE '^(pip|nvidia-.*|cuda-.*|triton)==' > constraints.txt
