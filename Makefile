PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt
PEERS = .venv-peers
RUNNERS = $(VENV)/runners
# A few tests for each library that hive depends on.
LIBRARY_TESTS = tests/test_packaging.py tests/agents/llm/test_clouds.py \
	tests/judges/core/test_network.py tests/hive/commands/test_doctor.py \
	tests/agents/builtin/tools/test_glob.py tests/agents/builtin/tools/test_grep.py \
	tests/agents/shell_rules/test_forbidden.py tests/agents/features/lessons/test_keywords.py \
	tests/agents/features/capabilities/test_markdown.py \
	tests/agents/features/capabilities/servers/test_http.py \
	tests/agents/features/web/test_paragraphs.py tests/agents/features/web/test_download.py \
	tests/agents/features/diagnostics/test_delivery.py::test_a_moved_module_breaks_its_imports_and_a_finished_bees_server_is_ended \
	tests/hive/cli/test_chat_terminal.py::test_a_whole_job_from_the_request_to_its_replay \
	tests/hive/runtime/machines/test_pool.py \
	tests/hive/config/test_settings.py tests/hive/inspector/test_markdown.py \
	tests/hive/inspector/test_server.py::test_only_its_own_page_with_the_token_is_answered
AGENTS = $(VENV)/agents

.PHONY: demo install test test-quick docs recordings lint soak bench test-live test-agents test-lowest test-newest train constraints

demo: $(VENV)/.hive
	@$(BIN)/hive demo

install: $(VENV)/.dev

# The tests start hive hundreds of times, so its bytecode is written even where that is turned off.
test: $(VENV)/.dev
	$(BIN)/python -m compileall -q agents hive judges migrations store
	$(BIN)/pytest -q -n auto --dist worksteal

# Leaves out the tests that tests/conftest.py marks as slow.
test-quick: $(VENV)/.dev
	$(BIN)/python -m compileall -q agents hive judges migrations store
	$(BIN)/pytest -q -n auto --dist worksteal -m 'not live and not agents and not slow'

docs: $(VENV)/.dev
	$(BIN)/python -m tests.docs.commands_page
	$(BIN)/python -m tests.docs.settings_page

# The sessions that the tests leave behind become the new recordings.
recordings: $(VENV)/.dev
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && \
	$(BIN)/pytest -q -n auto --dist worksteal --basetemp "$$folder" --ignore tests/replay/test_recordings.py && \
	$(BIN)/python -m tests.replay.recordings "$$folder"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: $(VENV)/.dev
	$(BIN)/python -m tests.simulation.swarm 0 10000

bench: $(VENV)/.dev $(PEERS)/.installed $(RUNNERS)/node_modules
	$(BIN)/python -m tests.benchmarks.compare $(PEERS)/bin/python
	$(BIN)/python -m tests.benchmarks.defaults
	$(BIN)/python -m tests.benchmarks.reading $(PEERS)/bin/python
	$(BIN)/python -m tests.benchmarks.context_folding $(RUNNERS)/node_modules
	$(BIN)/python -m tests.benchmarks.context_locate
	$(BIN)/python -m tests.benchmarks.context_tokens
	$(BIN)/python -m tests.benchmarks.lessons
	$(BIN)/python -m tests.benchmarks.lessons --judge local
	$(BIN)/python -m tests.benchmarks.inspector
	$(BIN)/python -m tests.benchmarks.startup
	$(BIN)/python -m tests.benchmarks.workspaces
	$(BIN)/python -m tests.benchmarks.machines
	$(BIN)/python -m tests.benchmarks.triage $(PEERS)/bin/python

test-live: $(VENV)/.dev $(VENV)/.live
	$(BIN)/pytest -q -m live tests/live

# The programs get no network but a loopback of their own, so none can reach a hosted model.
test-agents: $(VENV)/.dev $(AGENTS)/node_modules
	PATH="$(abspath $(AGENTS))/node_modules/.bin:$$PATH" \
	bwrap --dev-bind / / --unshare-net --die-with-parent $(BIN)/pytest -q -m agents tests/outside

# Installs the oldest or the newest libraries that pyproject.toml allows, and tries them.
test-lowest test-newest: test-%:
	$(PYTHON) -m venv --clear .venv-$*
	$(if $(filter lowest,$*),$(PYTHON) -m tests.lower_bounds,:) > .venv-$*/bounds.txt
	.venv-$*/bin/python -m pip install --quiet --no-compile --constraint .venv-$*/bounds.txt \
		--editable '.[bedrock,browser,google,temporal]' hypothesis pyte ty
	.venv-$*/bin/hive demo
	.venv-$*/bin/pytest -q $(LIBRARY_TESTS)

train: $(VENV)/.train
	$(BIN)/python -m judges.training $(VENV)/training

# Pins the newest versions that fit together.
constraints:
	$(PYTHON) -m venv --clear .venv-pins
	.venv-pins/bin/python -m pip install --quiet --editable '.[dev]'
	.venv-pins/bin/python -m pip freeze --exclude-editable > constraints.txt

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "hive needs Python 3.11: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.hive: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev $(VENV)/.live $(VENV)/.train: $(VENV)/.%: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) --editable '.[$*]'
	@touch $@ $(VENV)/.hive

# The peers have an environment of their own, as one of them is also imported as `agents`.
$(PEERS)/.installed: tests/benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet --requirement $<
	@touch $@

$(RUNNERS)/node_modules: | $(VENV)/.dev
	npm install --prefix $(RUNNERS) --silent --no-audit --no-fund jest@30 vitest@3

$(AGENTS)/node_modules: | $(VENV)/.dev
	npm install --prefix $(AGENTS) --silent --no-audit --no-fund \
		@anthropic-ai/claude-code@2.1.358 @agentclientprotocol/claude-agent-acp@0.117.1 \
		@openai/codex@0.177.4 @agentclientprotocol/codex-acp@2.14.1 opencode-ai@1.19.5
