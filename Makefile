PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# dbt holds Python and some libraries at older versions, so it has an environment of its own.
DBT_PYTHON ?= python$(shell cat .python-version)
DBT_VENV := $(VENV)/dbt
DBT_BIN := $(DBT_VENV)/bin
INSTALL := -m pip install --quiet --disable-pip-version-check

# The path of `hide` through every local interface, in about two minutes on two cores.
QUICK_TESTS := tests/hiding/test_guarantee.py tests/hiding/test_groups.py tests/hiding/test_cost.py \
	tests/hiding/test_protect_and_budget.py tests/auditing/test_audit.py \
	tests/publishing/test_ledger.py tests/surfaces/test_macros.py tests/engine

.PHONY: demo docs test test-quick

demo: $(VENV)/.installed
	$(BIN)/ppdm demo

docs: $(VENV)/.installed-dev
	$(BIN)/python -m docs.build_reference
	$(BIN)/python -m tests.hiding.methods_page

test-quick: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto -m 'not server and not browser' $(QUICK_TESTS)

test: $(VENV)/.installed-dev $(DBT_VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PPDM_TEST_DBT='$(abspath $(DBT_BIN))/dbt' $(BIN)/pytest -n auto --dist loadfile

# Pip arrives last, so a set-up that failed half-way is tried again.
$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(DBT_BIN)/pip:
	$(DBT_PYTHON) -m venv $(DBT_VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python $(INSTALL) -c constraints.txt -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python $(INSTALL) -c constraints.txt -e '.[dev]'
	touch $@ $(VENV)/.installed

$(DBT_VENV)/.installed: pyproject.toml constraints-dbt.txt | $(DBT_BIN)/pip
	$(DBT_BIN)/python $(INSTALL) -c constraints-dbt.txt -e '.[dbt]'
	touch $@
