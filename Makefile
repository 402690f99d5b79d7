PYTHON ?= python3
BIN := .venv/bin
# pip compiles the libraries' bytecode; without it, imports and Ray's start take twice as long.
INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt --editable
# Where it exists, the benchmarks' peers run with loopback as their only network.
OFFLINE ?= $(wildcard ../shared/bin/offline)

.PHONY: demo test test-slow lint bench

demo: .venv/.user
	$(BIN)/facesweep run

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not slow' $(TESTS)

test-slow: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow $(TESTS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(OFFLINE) $(BIN)/python -m benchmarks $(ROWS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.user: EXTRAS :=
.venv/.dev: EXTRAS := [dev]
.venv/.bench: EXTRAS := [dev,bench]
.venv/.user .venv/.dev .venv/.bench: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.$(EXTRAS)'
	$(BIN)/python -m compileall -q facecore tracking sweeps
	touch $@
