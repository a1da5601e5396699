# `make repro` and `make test` each build .venv first. PYTHON names the interpreter to build it from.
PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
READY := $(VENV)/.ready

# DVC's stages and Jupyter's kernel run plain `python`, which must be this one.
export PATH := $(BIN):$(PATH)

.DEFAULT_GOAL := help
.PHONY: help repro test lint bench gpu record lab notebooks runtimes pins

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1|/p' Makefile | awk -F '|' '{ printf "make %-10s %s\n", $$1, $$2 }'

repro: runtimes ## Run the studies under the profile in params.yaml, and print where the report is
	@[ -e .git ] || "$(BIN)/dvc" config --local core.no_scm true
	@[ -z "$$CIPHERBENCH_PROFILE" ] || echo "DVC takes its profile from params.yaml, not CIPHERBENCH_PROFILE." >&2
	"$(BIN)/dvc" repro
	@"$(BIN)/python" -m cipherbench.study where

test: lint runtimes ## Run ruff, mypy, pytest and nbval
	"$(BIN)/python" -m pytest --numprocesses auto --maxprocesses 4 --dist loadscope

lint: $(READY)
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"

bench: runtimes ## Race the kernels against other libraries, and check the other targets
	@status=0; for script in speed scalar startup compiling files generation gpu_code; do \
		"$(BIN)/python" benchmarks/$$script.py || status=1; \
	done; exit $$status

gpu: $(READY) ## Test, race and record on a GPU, as LABEL. REHEARSE=smoke or full tries every step without one
	"$(BIN)/python" tools/gpu_run.py $${LABEL:+--label="$$LABEL"} $${REHEARSE:+--rehearse="$$REHEARSE"}

record: $(READY) ## Keep the results of `make repro` in paper_repro/recorded/LABEL
	@"$(BIN)/python" -m cipherbench.study record -- "$$LABEL"

lab: runtimes ## Open the notebooks in JupyterLab
	"$(BIN)/jupyter" lab notebooks

notebooks: runtimes ## Run the notebooks, and keep their outputs and dvc.lock for a commit
	"$(BIN)/python" -m cipherbench.study publish
	"$(BIN)/python" -m cipherbench.study refresh notebooks/your_data.ipynb
	"$(BIN)/dvc" repro
	"$(BIN)/python" -m cipherbench.study refresh notebooks/00_overview.ipynb
	"$(BIN)/dvc" repro
	cp paper_repro/quick/overview/figures/claims_at_best_scale.png docs/claims.png

runtimes: $(READY) ## Find .NET, Java and OpenSSL; with micromamba or conda, install missing ones into .venv
	@"$(BIN)/python" -m cipherbench.runtimes

pins: ## Resolve requirements.txt again from pyproject.toml (needs uv)
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make pins" --quiet --output-file requirements.txt

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info[:2] <= (3, 13) else \
		"The pinned versions need Python 3.11 to 3.13, not %d.%d. Try: make PYTHON=python3.12" % sys.version_info[:2])'
	[ -x "$(BIN)/python" ] || $(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --requirement requirements.txt
	"$(BIN)/python" -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
