# The short way in. The build itself is CMake's; CMAKE_FLAGS passes it options.

BUILD ?= build
VENV := $(BUILD)/venv
VOXWARP := $(BUILD)/bin/voxwarp
DEMO := $(BUILD)/demo
QUICK := $(BUILD)/quick

# The tests with this CTest label or pytest marker are left out. `.ci/run` sets it to `nothing`.
SKIP ?= slow
CTEST := ctest --output-on-failure -j 2 -LE $(SKIP)
PYTEST := $(VENV)/bin/pytest -q -n 2 -m "not huge and not $(SKIP)"

BUILD_PACKAGES := gcc libc6-dev cmake ninja-build pkg-config zlib1g-dev libisal-dev libpng-dev \
    libtiff-dev libexpat1-dev libjansson-dev libbz2-dev libhdf5-dev
TEST_PACKAGES := libcmocka-dev python3-venv python3-dev ocl-icd-libopencl1 pocl-opencl-icd \
    opencl-c-headers mandoc zsh fish strace dcm2niix libij-java default-jdk-headless

WITH_PYTHON := -DVOXWARP_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python

# uv leaves it to Python to compile what is imported, which is slow unless the result is kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: all demo test-packages quick-build kernel quick test bench wheel clean

all:
	@scripts/need-packages $(BUILD_PACKAGES)
	cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build $(BUILD)

demo: all
	@mkdir -p $(DEMO)
	$(BUILD)/bin/phantom $(DEMO)/head.nii.gz
	$(VOXWARP) resample $(DEMO)/head.nii.gz $(DEMO)/turned.nii.gz \
	    --spacing 0.8 --rotate 15,0,25 --interp cubic -v
	$(VOXWARP) preview $(DEMO)/head.nii.gz $(DEMO)/before.png
	$(VOXWARP) preview $(DEMO)/turned.nii.gz $(DEMO)/after.png
	@echo "Pictures: $(DEMO)/before.png and $(DEMO)/after.png"

$(VENV)/ready: tests/requirements.txt
	@scripts/need-packages python3-venv
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check uv
	$(VENV)/bin/uv pip install --quiet --python $(VENV) -r $<
	@touch $@

test-packages:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

quick-build: test-packages $(VENV)/ready
	cmake -S . -B $(QUICK) -G Ninja --log-level=WARNING -DVOXWARP_TESTS=ON $(WITH_PYTHON) \
	    -DVOXWARP_ISAS=$(lastword $(shell scripts/usable-isas)) $(CMAKE_FLAGS)
	cmake --build $(QUICK)

DEVICE ?= cpu
kernel: quick-build
	$(QUICK)/tests/engine/check_kernel $(KERNEL) $(DEVICE)
	PYTHONPATH=$(QUICK)/python $(VENV)/bin/python bench/kernel.py $(KERNEL) $(DEVICE)

quick: quick-build
	cd $(QUICK)/tests/engine && $(CTEST)
	VOXWARP_BUILD=$(QUICK) $(PYTEST) -k "not cuda" tests/engine $(PYTEST_FLAGS)

test: test-packages $(VENV)/ready
	@$(MAKE) --no-print-directory all CMAKE_FLAGS="-DVOXWARP_TESTS=ON $(WITH_PYTHON) $(CMAKE_FLAGS)"
	cd $(BUILD) && $(CTEST)
	VOXWARP_BUILD=$(BUILD) $(PYTEST) $(PYTEST_FLAGS)

bench: $(VENV)/ready
	@scripts/need-packages python3-dev
	@$(MAKE) --no-print-directory all CMAKE_FLAGS="$(WITH_PYTHON) $(CMAKE_FLAGS)"
	PYTHONPATH=$(BUILD)/python $(VENV)/bin/python bench/run.py $(BENCH_FLAGS)

DIST ?= dist
wheel: $(VENV)/ready
	@scripts/need-packages pkg-config python3-dev
	$(VENV)/bin/uv pip install --quiet --python $(VENV) auditwheel build patchelf wheel
	PATH=$(abspath $(VENV))/bin:$$PATH scripts/build-wheel $(DIST)

clean:
	rm -rf $(BUILD)
