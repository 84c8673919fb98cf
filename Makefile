PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint bench soak install install-dev compiled docs constraints

demo: install  ## Build a small invented archive, and serve it
	$(BIN)/archiver demo

test: compiled  ## SLOW=1 adds the long tests, and those on servers
	$(BIN)/pytest -q -n 3 --dist loadgroup --no-loadscope-reorder $(if $(SLOW),,-m "not slow") $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: compiled  ## JOBS="crawl replay" runs only those
	$(BIN)/python -m benchmarks $(JOBS)

soak: compiled  ## KILLS=200 SEED=1: kill the commands at random, and check that nothing is lost
	$(BIN)/python -m soak --kills $(or $(KILLS),200) --seed $(or $(SEED),1)

docs: install  ## Write docs/reference/settings.md again from the settings' descriptions
	$(BIN)/python -m archiver.settings.manual > docs/reference/settings.md

constraints: install-dev  ## Pin the versions that are installed now
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

# As an installed wheel is, even where Python is told not to write bytecode.
compiled: install-dev
	$(BIN)/python -m compileall -q archiver spiders pipelines replay reports

install: .venv/installed
install-dev: .venv/installed-dev

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) -c constraints.txt -e '.[dev]'
	touch .venv/installed $@
