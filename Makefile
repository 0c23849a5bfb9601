PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test test-oldest test-newest test-napari test-install lint floors bench weights

demo: $(VENV)/installed
	$(BIN)/somseg demo -o demo-output

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -q --ignore tests/test_napari_viewer.py

# In a process of its own, on a virtual screen. .ci/run lists the system packages that it needs.
test-napari: $(VENV)/installed-napari
	xvfb-run -a -s "-screen 0 1600x1000x24" $(BIN)/python -m pytest -q tests/test_napari_viewer.py

test-install:
	bash tests/install.sh

# With the lowest version of each library that pyproject.toml allows. For another Python, give PYTHON to `make test`.
test-oldest:
	$(PYTHON) -m venv --clear build/oldest
	build/oldest/bin/python -m pip install -q -e ".[dev]" $$(sed -nE '/^dependencies/,/^all/p' pyproject.toml \
		| grep -v '^napari' | grep -oE '[a-z-]+(\[array\])?>=[0-9.]+' | sed 's/>=/==/')
	build/oldest/bin/python -m pytest -q --ignore tests/test_napari_viewer.py

# Files are read and written by other libraries, so their new releases break these tests first.
NEWEST_PYTHON ?= $(shell bash tests/newest_python.sh)
FILE_TESTS := $(wildcard $(patsubst %,tests/test_%*.py,reading label_writing exports annotations ground))
test-newest:
	"$(NEWEST_PYTHON)" -m venv --clear build/newest
	build/newest/bin/python -m pip install -q -e ".[dev]"
	build/newest/bin/python -m pytest -q $(FILE_TESTS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make floors DATA=folder: fails if a headline quality score has fallen.
floors: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks "$(DATA)" floors

# make bench DATA=folder [ONLY="papers merge"]; docs/figures.md describes the folder.
bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks "$(DATA)" $(ONLY)

weights: $(VENV)/installed
	$(BIN)/python -m somseg.fitting merge "$(DATA)/bsds500/images/train" "$(DATA)/bsds500/groundTruth/train" \
		-o src/somseg/methods/merge/merge.npz
	$(BIN)/python -m somseg.fitting foreground "$(DATA)/foreground/ecssd/images" "$(DATA)/foreground/ecssd/truth" \
		-o src/somseg/methods/foreground/foreground.npz

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@

$(VENV)/installed-napari: $(VENV)/installed-dev
	$(BIN)/python -m pip install -q -e ".[napari]"
	touch $@

# OpenCV's contrib and plain wheels share one folder, so the peers get an environment of their own.
.venv-bench/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install -q -e .
	.venv-bench/bin/python -m pip uninstall -q -y opencv-python-headless opencv-contrib-python-headless
	.venv-bench/bin/python -m pip install -q -r benchmarks/requirements.txt
	touch $@
