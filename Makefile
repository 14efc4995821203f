BIN := .venv/bin

.PHONY: run test install lint benchmarks model patches

run:
	@scripts/setup play
	@exec $(BIN)/latentd $(ARGS)

install:
	@scripts/setup play
	@echo 'To have latentd on your PATH: export PATH="$(CURDIR)/$(BIN):$$PATH"'

lint:
	@scripts/setup test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

benchmarks:
	@scripts/setup model
	$(BIN)/python -m benchmarks $(ARGS)

model:
	@scripts/setup model
	for name in $(or $(ARGS),chords harmony keys); do PATH="$(CURDIR)/$(BIN):$$PATH" train/$$name.sh || exit; done

patches:
	@scripts/setup play
	$(BIN)/latentd patch --force -o patches
	$(BIN)/python scripts/reference.py > docs/reference.md
