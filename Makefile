# `make demo` and `make test` need only Python 3.11 or newer: they set up their own environment in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST ?= .venv-lowest
DEMO_EXPORT := verishape-demo/breast-cancer-c
TRAINED ?= verishape-demo/trained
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

# Runs exported models on a Cortex-M under QEMU, and through Frama-C and cppcheck: the script names the Debian packages.
# MODELS names a model and its spec in turn. With DATA, a folder of tables, they are those of AI4I and ACAS Xu.
# With neither, it is the demo's.
ifdef DATA
ACAS_SPECS := $(wildcard $(DATA)/acas_xu/*.toml)
MODELS ?= $(TRAINED)/ai4i.json $(DATA)/ai4i_physics.toml \
	$(foreach spec,$(ACAS_SPECS),$(TRAINED)/acas_xu/$(basename $(notdir $(spec))).json $(spec))
endif
MODELS ?= $(DEMO_EXPORT)/model.json $(DEMO_EXPORT)/spec.toml

embedded: $(filter %.json,$(MODELS)) | $(VENV)/.core
	$(BIN)/python benchmarks/export/on_target.py $(MODELS)

$(DEMO_EXPORT)/model.json: | demo

$(TRAINED)/ai4i.json: | $(VENV)/.core
	mkdir -p $(@D)
	$(BIN)/verishape train $(DATA)/ai4i_maintenance.csv --target machine_failure --model shapes \
		--enforce $(DATA)/ai4i_physics.toml -o $@

$(TRAINED)/acas_xu/%.json: | $(VENV)/.dev
	mkdir -p $(@D)
	$(BIN)/python benchmarks/acas_xu.py $(DATA)/acas_xu --networks $* --output $(@D)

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
