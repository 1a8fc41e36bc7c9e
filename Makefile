# `make run` opens the window, and `make test` checks everything. Both set up what they need.
PYTHON ?= python3
export PYTHON
BIN := .venv/bin
# The tests that run again under the compiler from pip. Any of them can.
WITH_PIP := tests/spirv/test_compilers.py tests/spirv/test_linking.py \
	tests/spirv/test_llvm_releases.py tests/oracles/test_coverage.py tests/cuda/test_against_gpu.py

.PHONY: run test test-thorough lint test-clients conformance bench samples pictures wheel dev

run:
	@scripts/system-packages window
	@scripts/system-packages tools || echo "Going on without them: see 'lanescope doctor'."
	@$(MAKE) --no-print-directory .venv/installed
	$(BIN)/lanescope $(FILE)

test: lint
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile
	tests/with-llvm-19
	LANESCOPE_LLVM=pip $(BIN)/pytest -q -n auto --maxprocesses 4 $(WITH_PIP)

test-thorough:
	LANESCOPE_THOROUGH=1 $(MAKE) --no-print-directory test

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python scripts/lint_imports.py --no-logo
	scripts/lint-c

# Installs about 4 GB of third-party clients and drivers under build/.
test-clients: dev
	tests/clients/run

# Give checkouts of any of the public suites: OCLGRIND=PATH TALVOS=PATH AMBER=PATH GGML=PATH.
conformance: dev
	$(BIN)/python -m tests.conformance $(OCLGRIND:%=--oclgrind=%) $(TALVOS:%=--talvos=%) \
		$(AMBER:%=--amber=%) $(GGML:%=--ggml=%)

bench: dev
	$(BIN)/python -m tests.benchmarks $(if $(WRITE),--write) $(ONLY)

samples: dev
	$(BIN)/python scripts/remake_samples.py $(ONLY)

pictures: dev
	$(BIN)/python scripts/remake_pictures.py

wheel: dev
	$(BIN)/hatchling build --target wheel

dev:
	@scripts/system-packages window tools tests
	@$(MAKE) --no-print-directory .venv/installed-dev
	@$(BIN)/python -m compileall -q app tracers # Tests start the command hundreds of times.

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@ .venv/installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv
