# `make run` opens the window, and `make test` checks everything. Both set up what they need.
PYTHON ?= python3
export PYTHON
BIN := .venv/bin
# The tests that run again under the compiler from pip. Any of them can.
WITH_PIP := tests/spirv/test_compilers.py tests/spirv/test_linking.py \
	tests/spirv/test_llvm_releases.py tests/oracles/test_coverage.py tests/cuda/test_against_gpu.py

.PHONY: run test test-suite lint-and-other-compilers test-other-compilers lint
.PHONY: test-clients conformance bench samples pictures wheel dev

run:
	@scripts/system-packages window
	@scripts/system-packages tools || echo "Going on without them: see 'lanescope doctor'."
	@$(MAKE) --no-print-directory .venv/installed
	$(BIN)/lanescope $(FILE)

# Side by side, each uses the time in which the other waits or has work for only one core.
test: dev
	@$(MAKE) --no-print-directory -j2 -o dev test-suite lint-and-other-compilers

test-suite: dev
	MAKEFLAGS= $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

# What it prints is held back until it ends, so as not to mix with the suite's.
lint-and-other-compilers:
	@said=$$(MAKEFLAGS= $(MAKE) --no-print-directory -o dev lint test-other-compilers 2>&1); \
		status=$$?; printf '\n%s\n' "$$said"; exit $$status

test-other-compilers: dev
	tests/with-llvm-19
	LANESCOPE_LLVM=pip $(BIN)/pytest -q $(WITH_PIP)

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
