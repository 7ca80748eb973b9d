PORT ?= 8000
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --quiet --numprocesses 3 --dist loadgroup --no-loadscope-reorder
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# The tests' packages are installed without bytecode, since they import only a small part of it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all pytest servers compile lint openapi image benchmarks

run: .venv/installed
	$(BIN)/lossgap serve --demo --port $(PORT)

test: .venv/installed-dev
	$(MAKE) --no-print-directory --jobs 3 lint pytest

pytest: servers compile
	$(PYTEST)

# With the tests that take too long for every change.
test-all: test .venv/servers/installed .venv/newest-xgboost/installed
	$(PYTEST) -m slow

# Once, rather than in every process that the tests start.
compile: .venv/installed-dev
	$(BIN)/python -m compileall -q lossgap service worker
	$(BIN)/python -m lossgap_worker.runtime.loading

# The Redis servers and the object storage that the tests start.
servers: .venv/installed-dev
	$(BIN)/python -m tests.infrastructure

# Model servers and a client generator, apart from our packages, whose versions they cannot take.
.venv/servers/installed: tests/servers/constraints.txt | $(BIN)/python
	$(BIN)/python -m venv --without-pip .venv/servers
	$(BIN)/python -m pip --python .venv/servers/bin/python install --quiet --no-compile \
	  --disable-pip-version-check --constraint $< mlserver mlserver-sklearn mlflow-skinny \
	  openapi-python-client
	@touch $@

# To test our reading of its files. It asks for Python 3.12, but what the test calls runs on 3.11.
.venv/newest-xgboost/installed: tests/servers/constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $< --no-deps \
	  --ignore-requires-python --upgrade --target $(@D) xgboost-cpu
	@touch $@

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile
	$(BIN)/check-jsonschema --builtin-schema vendor.compose-spec docker-compose.yml
	$(BIN)/kubernetes-validate --strict --quiet kubernetes/*.yaml

openapi: .venv/installed
	$(BIN)/python -m lossgap_service.api.app > openapi/openapi.json

# Builds the image with buildah and finishes a job in it. docs/deployment.md tells what it needs.
image: .venv/installed-dev
	$(BIN)/python -m tests.image $(if $(BASE),--base $(BASE)) -- $(BUILD_FLAGS)

benchmarks: .venv/installed
	$(INSTALL) --editable ".[benchmarks]"
	$(BIN)/python -m benchmarks.speed $(if $(DATA),--data $(DATA))
	$(if $(DATA),$(BIN)/python -m benchmarks.default_job $(DATA))
	$(if $(DATA),$(BIN)/python -m benchmarks.forecasts $(DATA))
	$(BIN)/python -m benchmarks.sobol
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.large million
	$(BIN)/python -m benchmarks.large parquet
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.fitted_speed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "lossgap needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, once. It takes a minute or two ..."
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --no-compile --editable ".[dev]"
	@touch $@ .venv/installed
