PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# The tests start hundreds of commands, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-git test-hosts lint docs plugin bench-packs bench-recall bench-speed bench-trust bench-verify stress

demo: .venv/installed
	@$(BIN)/python examples/demo.py

test: .venv/installed-dev
	$(BIN)/python -m pytest -n auto

# GIT_BIN is the folder of another version of git.
test-git: .venv/installed-dev
	test -x "$(GIT_BIN)/git"
	PATH="$(GIT_BIN):$$PATH" $(BIN)/python -m pytest -n auto tests/git

test-hosts: .venv/installed-dev
	sh tests/real_hosts/isolate.sh "$(HOSTS)" $(BIN)/python $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/goncho-md verify README.md docs --root .

docs: .venv/installed
	$(BIN)/python docs/generate_cli.py
	$(BIN)/python docs/generate_api.py

plugin: .venv/installed
	$(BIN)/python plugins/generate.py

bench-recall: .venv/installed-dev
	$(BIN)/python -m benchmarks.recall --data "$(DATA)" $(ARGS)

bench-packs: .venv/installed-dev
	$(BIN)/python -m benchmarks.packs $(if $(DATA),--data "$(DATA)") $(if $(CLONES),--clones "$(CLONES)") $(ARGS)

bench-speed: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed --data "$(DATA)" $(ARGS)

bench-trust: .venv/installed-dev
	$(BIN)/python -m benchmarks.trust --data "$(DATA)" $(ARGS)

bench-verify: .venv/installed-dev
	$(BIN)/python -m benchmarks.verify $(if $(CLONES),--clones "$(CLONES)") $(ARGS)

stress: .venv/installed-dev
	$(BIN)/python -m benchmarks.stress $(ARGS)

.venv/installed: pyproject.toml
	@test -d .venv || $(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	@$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	@touch $@
