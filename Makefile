# CPU=1 installs torch without CUDA. PYTHON=python3.12 chooses the interpreter.
PYTHON ?= python3
VENV ?= .venv
PINS ?= --constraint constraints.txt
CPU_INDEX ?= https://download.pytorch.org/whl/cpu
BIN := $(VENV)/bin
PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
PIP := $(BIN)/pip install $(PINS)

.PHONY: demo test integration test-newest install constraints

demo: install
	$(BIN)/mmpops demo --resume

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(PYTEST) -m 'not slow and not integration'

integration: install
	$(PYTEST) -m 'not slow and integration'

# The tests, in a new environment with the newest release of every library.
test-newest:
	rm -rf .venv-newest
	$(MAKE) install VENV=.venv-newest PINS=
	$(subst $(BIN),.venv-newest/bin,$(PYTEST))

install: $(VENV)/installed

# MMCV asks for OpenCV's desktop build, which cannot load on a server without libGL.
$(VENV)/installed: setup.cfg requirements.txt constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(if $(CPU),$(PIP) --no-deps --index-url $(CPU_INDEX) torch torchvision)
	$(PIP) --upgrade setuptools
	$(PIP) --no-build-isolation --editable '.[dev]'
	$(BIN)/python -c 'import cv2' 2>/dev/null || \
		$(PIP) --force-reinstall --no-deps opencv-python-headless
	touch $@

# Needs uv. It keeps each pin that still fits; add UPGRADE=--upgrade to move them all.
constraints:
	printf 'setuptools\nopencv-python-headless\n' | uv pip compile setup.cfg - --extra dev \
		--universal --python-version 3.10 --no-annotate --quiet $(UPGRADE) \
		--custom-compile-command 'make constraints' --output-file constraints.txt
