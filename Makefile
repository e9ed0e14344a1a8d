# Needs make, any Python 3 and Node.js 26. The Python of .python-version and all packages go into .venv.
PYTHON ?= python3
RUN := $(PYTHON) scripts/run_in_environment.py
DEV := $(RUN) --extra dev

.PHONY: demo test lint format bench

demo:
	$(RUN) simwright demo simwright-demo

test:
	$(DEV) pytest -n auto

lint:
	$(DEV) ruff check
	$(DEV) ruff format --check
	$(DEV) mypy
	$(DEV) lint-imports
	cd web && npm install && npm run lint

format:
	$(DEV) ruff format
	cd web && npm install && npm run format

# Every benchmark, or one: make bench ONLY=load. FULL=1 adds the large sizes.
bench:
	@for script in $(if $(ONLY),benchmarks/$(ONLY).py,$(shell grep -l __main__ benchmarks/*.py)); do \
		$(RUN) --extra bench python $$script $(if $(FULL),--full) || exit 1; \
	done
