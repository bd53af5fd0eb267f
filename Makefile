PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test lint compile docs decoder

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@# On every core, unlike pip. Some packages hold files that are not meant to compile.
	$(BIN)/python -m compileall -qq -j 0 .venv/lib || true
	touch $@

run: install
	$(BIN)/workbench run --env olgen --agent sac --budget 4e4

test: install
	$(MAKE) --jobs 2 lint compile
	$(BIN)/pytest -n 2 --dist worksteal

# Only for linting the studio's page.
node_modules/installed: package-lock.json
	npm ci --silent --ignore-scripts
	touch $@

lint: install node_modules/installed
	npm run --silent lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Once here, and not in each test process at the same time.
compile: install
	$(BIN)/python tests/compile_kernels.py

docs: install
	$(BIN)/python docs/update_tables.py

decoder: install
	$(BIN)/python data/write_levels.py
	$(BIN)/workbench olgen train-decoder data/levels --stride 8 --out build/bundled.h5
	mv build/bundled.h5 plugins/workbench_olgen/decoders/bundled.h5
	$(BIN)/python data/build_repertoire.py
