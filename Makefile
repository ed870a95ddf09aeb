PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
WHEEL_ENV := build/wheel-env
FRONT_END := labextension/package.json $(shell find labextension/src labextension/scripts -type f)

# uv installs no bytecode. If none could be kept either, each process would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo dist test test-all test-installs lint fuzz bench screenshots clean

demo: .venv/demo
	$(BIN)/jupyter lab --allow-root notebooks/tour.ipynb

# The browser tests run JupyterLab from the built wheel, as a user would have it.
test: lint $(WHEEL_ENV)
	cd labextension && npm test
	$(BIN)/pytest -n 2 --dist worksteal -m "not browser $(if $(ALL),,and not slow)"
	IRVIZ_TEST_PYTHON=$(abspath $(WHEEL_ENV))/bin/python \
		$(BIN)/pytest tests/browser -n 2 --dist loadfile -m "browser $(if $(ALL),,and not slow)"

test-all:
	$(MAKE) test ALL=1

# For several Pythons, oldest first: make test-installs PYTHONS="python3.11 python3.13"
test-installs: | $(UV)
	$(BIN)/python -m scripts.check_installs $(PYTHONS)

lint: .venv/test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd labextension && npm run check

# For longer, or one reader: make fuzz OPTIONS="--seconds 600 --reader onnx"
fuzz: .venv/test
	$(BIN)/python -m fuzz $(OPTIONS)

bench: .venv/bench
	$(BIN)/python -m benchmarks $(ONLY)

screenshots: .venv/screenshots
	$(BIN)/python -m scripts.screenshots

# The wheel is built from the sdist, which proves that the sdist is complete.
dist: | $(UV)
	$(UV) build --quiet --clear --python $(BIN)/python --out-dir dist

clean:
	rm -rf .venv build dist irviz/view/static $(addprefix labextension/,lib node_modules prebuilt)

$(UV):
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

# pip takes a CPU build where the machine offers one.
.venv/torch: | $(UV)
	$(BIN)/pip install --quiet torch==2.13.0
	touch $@

.venv/test .venv/bench .venv/screenshots: | .venv/torch

# Installing fetches the npm packages, builds the front end and registers the extension.
# Each stamp stands for one dependency group.
.venv/demo .venv/test .venv/bench .venv/screenshots: pyproject.toml $(FRONT_END) | $(UV)
	$(UV) pip install --quiet --python $(BIN)/python --reinstall-package irviz \
		--editable . --group $(@F)
	touch $@

.PHONY: $(WHEEL_ENV)
$(WHEEL_ENV): dist
	$(UV) venv --quiet --allow-existing --python $(BIN)/python $@
	$(UV) pip install --quiet --python $@/bin/python --reinstall-package irviz \
		dist/irviz-*.whl notebook --group demo
