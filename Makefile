PYTHON ?= python3
BIN := .venv/bin
LOWEST := build/lowest
NEWEST := build/newest
# The newest Python for which every dependency can be installed, or the path of one.
NEWEST_PYTHON ?= 3.14
# They reach every dependency: each docstring's example, each file format, old models, outcomes.
QUICK_TESTS := src tests/io tests/datasets tests/evaluation/test_summary.py \
	$(patsubst %,tests/results/test_%.py,associations folders old_models outputs pitfalls plots survival)
QUICK_FLAGS := -q --disable-warnings -p no:cacheprovider

.PHONY: demo test lint format docs pictures lowest newest packaged develop torch

demo: .venv/.installed
	$(BIN)/mvtensor demo

# Two test processes share the cores, so idle threads must sleep rather than spin.
test: develop
	OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest -n 2 --dist loadfile

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: develop
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# A fresh environment each time, since Sphinx repeats no warning for a page that it has cached.
docs: develop
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --doctree-dir build/doctrees docs build/docs
	@echo "Open build/docs/index.html"

pictures: develop
	$(BIN)/pytest tests/docs/test_tutorials.py --redraw
	$(BIN)/mvtensor demo -o build/demo
	chromium --headless --no-sandbox --hide-scrollbars --window-size=1200,800 \
		--screenshot=docs/images/report.png file://$(CURDIR)/build/demo/report.html

lowest: develop
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable ".[all,test]"
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest $(QUICK_FLAGS) $(QUICK_TESTS)

# What a new user gets. On Python 3.11, the single-cell libraries hold pandas at version 2.
newest: develop
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) $(NEWEST)
	$(BIN)/uv pip install --quiet --python $(NEWEST) --editable ".[all,test]" "pandas>=3"
	OMP_NUM_THREADS=1 $(NEWEST)/bin/pytest $(QUICK_FLAGS) $(QUICK_TESTS)

# What users install must run outside the checkout, templates included.
packaged: develop
	rm -rf build/packaged
	$(BIN)/python -m pip install --quiet --no-deps --target build/packaged "git+file://$(CURDIR)"
	cd build/packaged && $(CURDIR)/$(BIN)/python -m mvtensor demo

develop: .venv/.develop

# The tests of the GPU path run on CPU tensors, and skip without PyTorch.
torch: develop
	$(BIN)/python -m pip install --quiet torch==2.13.0

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.develop: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[dev]"
	touch $@ .venv/.installed
