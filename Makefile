# Each target sets up .venv first, with Python 3.15 or later: make run PYTHON=/path/to/python3.15
PYTHON ?= $(shell command -v python3.15 || echo python3)
CORES ?= all
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint envs/constraints.txt
CHECK_VERSION := -c 'import sys; sys.exit(sys.version_info < (3, 15))'

.PHONY: run test lint bench

run: $(VENV)/installed
	$(BIN)/python -m stiri run --cores $(CORES) $(ARGS)

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadscope $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/python -m snakemake --lint

# Also needs Debian's phast and maffilter-examples.
bench: $(VENV)/installed-bench
	$(BIN)/python benchmarks/run.py $(ARGS)

# An environment of an older Python is replaced.
$(VENV)/installed: pyproject.toml envs/constraints.txt
	@$(PYTHON) $(CHECK_VERSION) || { echo "stiri needs Python 3.15 or later: make PYTHON=/path/to/python3.15"; exit 1; }
	@echo "Installing stiri and its libraries into $(VENV): under 1 GB, and a minute or two."
	@test -x $(BIN)/pip && $(BIN)/python $(CHECK_VERSION) || $(PYTHON) -m venv --clear $(VENV)
	$(INSTALL) --editable .
	@touch $@

$(VENV)/installed-%: $(VENV)/installed
	@echo "Installing the '$*' tools into $(VENV)."
	$(INSTALL) --editable '.[$*]'
	@touch $@
