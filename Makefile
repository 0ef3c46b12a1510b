# The short way in. The build itself is CMake's; CMAKE_FLAGS passes it options.

BUILD ?= build
VENV := $(BUILD)/venv
VOXWARP := $(BUILD)/bin/voxwarp
DEMO := $(BUILD)/demo

BUILD_PACKAGES := gcc libc6-dev cmake ninja-build pkg-config zlib1g-dev libisal-dev libpng-dev \
    libtiff-dev libexpat1-dev libjansson-dev libbz2-dev libhdf5-dev
TEST_PACKAGES := libcmocka-dev python3-venv python3-dev ocl-icd-libopencl1 pocl-opencl-icd \
    opencl-c-headers mandoc zsh fish strace dcm2niix libij-java default-jdk-headless

WITH_PYTHON := -DVOXWARP_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python

.PHONY: all demo test-packages test bench clean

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
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

test-packages:
	@scripts/need-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

test: test-packages $(VENV)/ready
	@$(MAKE) --no-print-directory all CMAKE_FLAGS="-DVOXWARP_TESTS=ON $(WITH_PYTHON) $(CMAKE_FLAGS)"
	cd $(BUILD) && ctest --output-on-failure -j 2
	VOXWARP_BUILD=$(BUILD) $(VENV)/bin/pytest -q -n 2 $(PYTEST_FLAGS)

bench: $(VENV)/ready
	@scripts/need-packages python3-dev
	@$(MAKE) --no-print-directory all CMAKE_FLAGS="$(WITH_PYTHON) $(CMAKE_FLAGS)"
	PYTHONPATH=$(BUILD)/python $(VENV)/bin/python bench/run.py $(BENCH_FLAGS)

clean:
	rm -rf $(BUILD)
