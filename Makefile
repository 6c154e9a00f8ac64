# Each target sets up what it needs. Python 3.11 or later and make are enough.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SENTENCES := "that is not bad" "not a must try" "The plot is thin, but the cast makes it a must see."

.PHONY: run test lint paper

run: $(VENV)/installed
	$(BIN)/jsc-jax train --workdir=runs/sample-jsc > /dev/null
	$(BIN)/pesn-jax train --workdir=runs/sample-pesn > /dev/null
	@echo; echo "The models just trained on the sample:"
	$(BIN)/jsc-jax predict --model=runs/sample-jsc "the soup was not bad" "the film is a waste of time"
	$(BIN)/pesn-jax predict --model=runs/sample-pesn "the soup was not bad"
	@echo; echo "The bundled models:"
	$(BIN)/jsc-jax predict $(SENTENCES)
	$(BIN)/pesn-jax predict $(SENTENCES)
	$(BIN)/jsc-jax predict --output=runs/jsc.html $(SENTENCES)
	$(BIN)/pesn-jax predict --output=runs/pesn.html $(SENTENCES)
	@echo; echo "Open runs/jsc.html and runs/pesn.html in a browser."

test: $(VENV)/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses=4 --dist=worksteal

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

paper: $(VENV)/installed
	$(BIN)/jsc-jax download
	$(BIN)/pesn-jax download
	$(BIN)/jsc-jax train --config=configs/jsc/paper.py --workdir=runs/jsc-paper
	$(BIN)/pesn-jax train --config=configs/pesn/paper.py --workdir=runs/pesn-paper

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
