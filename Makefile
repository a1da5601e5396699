# `make repro` and `make test` each build .venv first. PYTHON names the interpreter to build it from.
PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
READY := $(VENV)/.ready
LOWEST := $(VENV)/lowest
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist loadscope --no-loadscope-reorder
EVERYDAY := not slow and not hosts and not processors and not stored
COMPILE = "$(BIN)/uv" pip compile pyproject.toml $(addprefix --extra ,cuda distributed notebooks pipeline tensorflow) \
	--universal --python-version 3.11 --no-annotate --custom-compile-command "make pins" --quiet

# DVC's stages and Jupyter's kernel run plain `python`, which must be this one.
export PATH := $(BIN):$(PATH)

.DEFAULT_GOAL := help
.PHONY: test test-part test-all test-changed test-hosts test-lowest test-processors test-stored
.PHONY: help repro site lint bench gpu gpu-status pack record rejudge archive address lab notebooks runtimes libaegis pins

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F '|' '{ printf "make %-16s %s\n", $$1, $$2 }'

repro: runtimes ## Run the studies under the profile in params.yaml, and say where the report is and which verdicts differ from ours
	@[ -e .git ] || "$(BIN)/dvc" config --local core.no_scm true
	@[ -z "$$CIPHERBENCH_PROFILE" ] || echo "DVC takes its profile from params.yaml, not CIPHERBENCH_PROFILE." >&2
	"$(BIN)/dvc" repro
	@"$(BIN)/python" -m cipherbench.study where

site: $(READY) ## Build the whole report from the recorded runs, as dist/site. It measures nothing
	@"$(BIN)/python" -m cipherbench.study site

test: lint runtimes libaegis ## Run ruff, mypy, pytest and nbval, without the heavy tier
	"$(BIN)/python" $(PYTEST) -m "$(EVERYDAY)"

test-part: $(READY) ## Run the tests of one PART: crypto, measure, study, cli or another folder of tests/
	@[ -n "$$PART" ] || { echo "Name a part, as in: make test-part PART=crypto" >&2; exit 2; }
	"$(BIN)/python" $(PYTEST) -m "$(EVERYDAY)" "tests/$$PART"

test-all: test ## Run `make test` and all of the heavy tier, and note in tests/heavy_tier.json what has passed
	"$(BIN)/python" tools/heavy_tier.py --all

test-changed: runtimes libaegis ## Run those groups of the heavy tier whose files have changed since they last passed
	"$(BIN)/python" tools/heavy_tier.py

test-hosts: runtimes ## Heavy tier: run the notebooks on copies of Colab and of a GPU host
	"$(BIN)/python" $(PYTEST) -m "hosts and not slow"

test-lowest: $(LOWEST)/.ready ## Heavy tier: run the tests on the lowest versions that pyproject.toml allows
	PATH="$(CURDIR)/$(LOWEST)/bin:$$PATH" python $(PYTEST) tests -m "not slow and not hosts"

test-processors: $(READY) ## Heavy tier: compile and check the kernels for other processors
	"$(BIN)/python" $(PYTEST) tests -m processors

test-stored: $(READY) ## Heavy tier: run the notebooks on the recorded runs, and on those of earlier releases
	"$(BIN)/python" $(PYTEST) tests -m stored --dist load

lint: $(READY)
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"

bench: runtimes libaegis ## Race the kernels against other libraries, and check the other targets. CIPHERS chooses some
	@status=0; for script in speed many $(if $(CIPHERS),,calls scalar packets paired_gate startup compiling files large_tables generation gpu_code); do \
		"$(BIN)/python" benchmarks/$$script.py $${CIPHERS:+--ciphers $$CIPHERS} || status=1; \
	done; exit $$status

gpu: $(READY) ## Check, race and record on a GPU, as LABEL. STEPS chooses some; REHEARSE=smoke or full needs no card
	"$(BIN)/python" tools/gpu_run.py $$STEPS $${LABEL:+--label="$$LABEL"} $${REHEARSE:+--rehearse="$$REHEARSE"}

pack: $(READY) ## Pack the project for a GPU host with no network. FREEZE is its `pip freeze`, HOST_PYTHON its version
	@"$(BIN)/python" tools/gpu_pack.py $${FREEZE:+--host="$$FREEZE"} $${HOST_PYTHON:+--python="$$HOST_PYTHON"}

gpu-status: ## Say which commands of `make gpu` have no record for the present kernels
	@$(PYTHON) tools/gpu_run.py --status

record: $(READY) ## Add the results of `make repro`, or of the archive FROM, to paper_repro/recorded/LABEL
	@"$(BIN)/python" -m cipherbench.study record $${FROM:+--from="$$FROM"} -- "$$LABEL"

rejudge: $(READY) ## Judge the recorded runs again by today's notebooks. STUDY and LABEL choose some
	@"$(BIN)/python" -m cipherbench.study rejudge $${STUDY:+--study="$$STUDY"} $${LABEL:+--label="$$LABEL"}

archive: ## Write the last commit as dist/cipherbench.zip, to upload to Colab
	mkdir -p dist && git archive --prefix cipherbench/ --output dist/cipherbench.zip HEAD

address: $(READY) ## Name a published copy, at URL, in the notebooks, and add the "Open in Colab" links
	@"$(BIN)/python" tools/set_address.py $${BRANCH:+--branch="$$BRANCH"} -- "$$URL"

# JupyterLab opens no link to a file outside its folder, and the reports lie beside notebooks/.
lab: runtimes ## Open the notebooks in JupyterLab
	"$(BIN)/jupyter" lab --notebook-dir . --LabApp.default_url=/lab/tree/notebooks/00_overview.ipynb

notebooks: runtimes ## Run the notebooks, and keep their outputs and dvc.lock for a commit
	"$(BIN)/python" -m cipherbench.study publish
	"$(BIN)/python" -m cipherbench.study refresh notebooks/your_data.ipynb
	"$(BIN)/python" -m cipherbench.study refresh notebooks/inside_the_kernels.ipynb
	"$(BIN)/dvc" repro
	cp paper_repro/quick/overview/figures/scoreboard.png docs/claims.png

runtimes: $(READY) ## Find .NET, Java and OpenSSL; with micromamba or conda, install missing ones into .venv
	@"$(BIN)/python" -m cipherbench.runtimes

libaegis: $(READY) ## Build the back end libaegis into .venv. Without a C compiler, the tests that need it are skipped
	-"$(BIN)/python" -m pip install --quiet --no-deps --requirement tests/environments/libaegis.txt

pins: ## Resolve the pinned versions and the lowest ones again, from pyproject.toml
	$(COMPILE) --extra dev --output-file requirements.txt
	$(COMPILE) --extra test --resolution lowest-direct --output-file tests/environments/lowest.txt

# This pip is much faster than the one that comes with Python, and compileall uses every core. It leaves out the
# libraries' own tests, which nothing imports. As in pip, a file that does not compile is no error.
$(READY): requirements.txt tests/environments/assembler.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info[:2] <= (3, 13) else \
		"The pinned versions need Python 3.11 to 3.13, not %d.%d. Try: make PYTHON=python3.12" % sys.version_info[:2])'
	[ -x "$(BIN)/python" ] || $(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet pip==26.3.1
	"$(BIN)/python" -m pip install --quiet --no-deps --no-compile --requirement requirements.txt
	"$(BIN)/python" -m pip install --quiet --no-deps --requirement tests/environments/assembler.txt
	"$(BIN)/python" -m pip install --quiet --no-deps --no-build-isolation --editable .
	"$(BIN)/python" -m compileall -qq -j 0 -x 'site-packages/.*/tests/' $(VENV)/lib src || true
	touch $@

# The lowest versions have no wheels for a newer Python. uv fetches 3.11 if the machine has none.
$(LOWEST)/.ready: tests/environments/lowest.txt $(READY)
	"$(BIN)/uv" venv --quiet --clear --seed --python 3.11 $(LOWEST)
	"$(BIN)/uv" pip install --quiet --python $(LOWEST) --requirement $<
	"$(BIN)/uv" pip install --quiet --python $(LOWEST) --no-deps --no-build-isolation --editable .
	touch $@
