# Every target sets up what it needs in .venv. Only Python 3.11 or later is required: `make demo PYTHON=/path/to/python`.

BIN := .venv/bin
RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p $(RECENT) 2>/dev/null && echo $$p && exit; done; echo python3)

.PHONY: demo test lint

demo: .venv/installed-broker
	@$(BIN)/moodvane demo $(ARGS)

# The tests start Python hundreds of times, so bytecode must be cached. The kernels are compiled first, with bounds checks
# and without, or every test process would compile them at once.
WARM_UP := -m pipeline.streaming.warmup
test: export PYTHONDONTWRITEBYTECODE=
test: .venv/installed-dev
	@$(BIN)/python -m ops.spacy_model
	@MOODVANE_CHECK_BOUNDS=1 $(BIN)/python $(WARM_UP) & $(BIN)/python $(WARM_UP); wait
	$(BIN)/python -m pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/installed-broker .venv/installed-dev: .venv/installed-%: pyproject.toml | $(BIN)/pip
	@echo "Installing Moodvane and its libraries into .venv; the first time takes a minute or two." >&2
	@$(INSTALL) --quiet -e '.[$*]' >&2
	@touch $@ .venv/installed-broker

# The tests' libraries, torch among them, take pip minutes to unpack.
INSTALL = $(BIN)/python -m pip install --disable-pip-version-check
.venv/installed-dev: INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check uv && \
	$(BIN)/uv pip install --system-certs --python $(BIN)/python

$(BIN)/pip:
	@$(PYTHON) $(RECENT) 2>/dev/null || { \
		echo "Moodvane needs Python 3.11 or later, but $(PYTHON) is $$($(PYTHON) -V 2>/dev/null || echo missing)." \
			"Install one, or name it with PYTHON=/path/to/python." >&2; exit 1; }
	@$(PYTHON) -m venv .venv >&2 || { \
		echo "Cannot create .venv. On Debian and Ubuntu: sudo apt install python3-venv" >&2; exit 1; }
