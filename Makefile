PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint bench notebooks

demo: .venv/.core
	$(BIN)/incidence check examples/example3.json
	@echo
	$(BIN)/incidence check examples/counterexample.json

# pynauty is built from source. With no C compiler, the tests that need it are skipped.
test: .venv/.dev
	-@$(MAKE) --no-print-directory .venv/.census
	$(BIN)/pytest -n auto --dist loadfile

test-slow: .venv/.dev .venv/.browser
	$(BIN)/pytest -m slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks --record

notebooks: .venv/.notebooks
	$(BIN)/jupyter lab notebooks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev .venv/.census .venv/.bench .venv/.notebooks .venv/.browser: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
