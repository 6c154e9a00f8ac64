# Each target sets up what it needs. Python 3.11 to 3.14 and make are enough.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SENTENCES := "that is not bad" "The soup was not worth the wait." "The plot is thin, but the cast makes it a must see."

# For the tests on other versions. uv finds each Python, or downloads it; a path works too.
ENVS ?= .envs
OLDEST_PYTHON ?= 3.11
COLAB_PYTHON ?= 3.12
NEWEST_PYTHON ?= 3.14
TESTS ?= -n auto --maxprocesses=4 --dist=worksteal

.PHONY: run test docs lint paper model test-lowest test-newest test-colab

run: $(VENV)/installed
	@echo; echo "The default model:"
	$(BIN)/phrasewise predict $(SENTENCES)
	$(BIN)/phrasewise report --input=examples/customers.csv --group_by=channel --date_column=date --output=runs/report.html
	@echo; echo "Both papers' models, trained now on a small sample:"
	$(BIN)/jsc-jax train --workdir=runs/sample-jsc > /dev/null
	$(BIN)/pesn-jax train --workdir=runs/sample-pesn > /dev/null
	$(BIN)/jsc-jax predict --model=runs/sample-jsc "the soup was not bad" "the film is a waste of time"
	$(BIN)/pesn-jax predict --model=runs/sample-pesn "the soup was not bad"
	@echo; echo "The bundled models' segmentations and trees:"
	$(BIN)/jsc-jax predict --output=runs/jsc.html $(SENTENCES)
	$(BIN)/pesn-jax predict --output=runs/pesn.html $(SENTENCES)
	@echo; echo "Open runs/report.html, runs/jsc.html and runs/pesn.html in a browser."

test: $(VENV)/installed-dev
	$(BIN)/pytest -q $(TESTS)

# Rewrites the output that the README and the docs show under their examples.
docs: $(VENV)/installed-dev
	REFRESH_DOCS=1 $(BIN)/pytest -q tests/test_docs.py

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

paper: $(VENV)/installed
	$(BIN)/jsc-jax download
	$(BIN)/pesn-jax download
	$(BIN)/jsc-jax train --config=configs/jsc/paper.py --workdir=runs/jsc-paper
	$(BIN)/pesn-jax train --config=configs/pesn/paper.py --workdir=runs/pesn-paper

# Rebuilds the default model from public data.
model: $(VENV)/installed
	$(BIN)/python -m launch.build_default runs/default

# The tests on the oldest and on the newest versions that pyproject.toml allows.
test-lowest: RESOLVE = --resolution=lowest-direct
test-lowest: INTERPRETER = $(OLDEST_PYTHON)
test-newest: RESOLVE = --resolution=highest
test-newest: INTERPRETER = $(NEWEST_PYTHON)
test-lowest test-newest: test-%: $(VENV)/installed-dev
	$(BIN)/uv venv --quiet --clear --python=$(INTERPRETER) $(ENVS)/$*
	$(BIN)/uv pip install --quiet --python=$(ENVS)/$* $(RESOLVE) --requirements=pyproject.toml --extra=dev
	$(BIN)/uv pip install --quiet --python=$(ENVS)/$* --no-deps --editable .
	$(ENVS)/$*/bin/pytest -q $(TESTS)

# The notebook's own cells, its install included, starting from the JAX and Flax that Colab has.
test-colab: $(VENV)/installed-dev
	$(BIN)/uv venv --quiet --clear --seed --python=$(COLAB_PYTHON) $(ENVS)/colab
	$(BIN)/uv pip install --quiet --python=$(ENVS)/colab jax==0.11.2 jaxlib==0.11.2 flax==0.11.2 ipython nbformat
	sed 's|/content/phrasewise|$(CURDIR)|' launch/colab.ipynb > $(ENVS)/colab/colab.ipynb
	cd $(ENVS)/colab && PYTHONPATH= bin/ipython colab.ipynb
	$(ENVS)/colab/bin/python -c "import jax; assert jax.__version__ == '0.11.2'"

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
