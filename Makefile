# `make demo` and `make test` need only Python 3.11 or newer: they set up their own environment in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= .venv-lowest
DEMO_EXPORT := verishape-demo/breast-cancer-c
TEST_ENV := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
TEST_FLAGS ?= -q -n auto --maxprocesses 4

.PHONY: docs demo test test-lowest lint reports embedded

demo: $(VENV)/.core
	$(BIN)/verishape demo

test: $(VENV)/.dev
	$(TEST_ENV) $(BIN)/pytest $(TEST_FLAGS)

# With each dependency at the lowest version that pyproject.toml allows. Those have wheels for Python 3.11.
test-lowest: $(LOWEST)/.installed
	$(TEST_ENV) $(LOWEST)/bin/pytest $(TEST_FLAGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

reports: $(VENV)/.dev
	rm -rf reports/breast-cancer reports/breast-cancer-c
	$(BIN)/verishape demo -o reports
	chromium --headless --no-sandbox --hide-scrollbars --window-size=1100,760 --screenshot=docs/report.png \
		reports/breast-cancer/report.html

# Exports each model of MODELS, which names a model and its spec in turn, and runs it on a Cortex-M under QEMU, Frama-C
# and cppcheck. The script names the Debian packages that it needs.
embedded: $(VENV)/.core
	$(if $(MODELS),,$(BIN)/verishape demo >/dev/null)
	$(BIN)/python benchmarks/export/on_target.py $(or $(MODELS),$(DEMO_EXPORT)/model.json $(DEMO_EXPORT)/spec.toml)

$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[test]"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	touch $@ $(VENV)/.core

$(VENV)/.docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	touch $@
