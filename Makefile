PYTHON ?= python3
BIN := .venv/bin

# What the main job and the studio import. pyproject.toml has the rest, of which torch is the most.
MAIN_JOB := click cloudpickle filelock gymnasium h5py lazy-loader numba numpy pillow platformdirs \
	pluggy psutil pydantic rich ruamel.yaml starlette threadpoolctl tomli-w tomlkit uvicorn websockets \
	zstandard
PIP := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt
PYTEST := $(BIN)/pytest -n 2 --dist worksteal
FIRST_RUN := runs/first-$(shell date +%Y%m%d-%H%M%S)

# Each of the many processes that a run or the tests start would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install run test quick lint types style compile docs decoder

install: .venv/installed
	@# On every core, unlike pip. Some packages hold files that are not meant to compile.
	$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib || true

.venv/installed: .venv/main-job
	$(if $(TORCH_INDEX),$(PIP) --no-deps --index-url '$(TORCH_INDEX)' torch)
	$(PIP) --editable '.[dev]'
	touch $@

.venv/main-job: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) $(MAIN_JOB) 'setuptools>=77'
	$(PIP) --no-deps --no-build-isolation --editable .
	touch $@

run: .venv/main-job
	$(BIN)/workbench run --env olgen --agent sac --budget 4e4 --out $(FIRST_RUN)
	@printf '%s\n' '' 'Its levels are in $(FIRST_RUN)/levels. Next, try:' \
		'  source .venv/bin/activate' \
		'  workbench olgen studio $(FIRST_RUN)    # design and play in the browser' \
		'  workbench olgen generate $(FIRST_RUN) --levels 3 --format tmx --out levels' \
		'  workbench run --env CartPole-v1 --agent ppo --budget 100k' \
		'  make install    # adds torch, the other agents, plots and every extra'

test:
	$(MAKE) --jobs 2 compile lint
	$(PYTEST)

quick:
	$(MAKE) --jobs 2 .venv/installed compile
	$(PYTEST) -m 'not slow'

# Only for linting the studio's page.
node_modules/installed: package-lock.json
	npm ci --silent --ignore-scripts
	touch $@

lint: types style

types: .venv/installed
	$(BIN)/mypy

style: .venv/installed node_modules/installed
	npm run --silent lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mkdocs build

# Once here, and not in each test process at the same time. It runs while pip installs the rest.
compile: .venv/main-job
	$(BIN)/python tests/compile_kernels.py

docs: .venv/installed
	$(BIN)/python docs/update_tables.py
	$(BIN)/mkdocs build

decoder: .venv/installed
	$(BIN)/python data/write_levels.py
	$(BIN)/workbench olgen train-decoder data/levels --stride 8 --out build/bundled.h5
	mv build/bundled.h5 plugins/workbench_olgen/games/platformer/decoders/bundled.h5
	$(BIN)/python data/build_repertoire.py
