# A thin front for CMake. `make help` lists the targets.

BUILD = build/test
PREFIX = /usr/local
CMAKE_FLAGS =
BENCH_FLAGS =
FUZZ_SECONDS = 600
FUZZ_TARGETS =
JOBS = $(shell nproc)

sources = $(shell find $(wildcard include src cli examples tests fuzz bench) -type f \( $1 \))
C_FILES = $(call sources,-name '*.c')
FORMATTED_FILES = $(call sources,-name '*.[ch]' -o -name '*.cpp' -o -name '*.cc' -o -name '*.hpp')
TYPED_PYTHON = $(wildcard bench/*.py scripts/*.py examples/demo/*.py)
SHELL_SCRIPTS = $(shell grep -rlIE '^.(!/bin/(ba)?sh| shellcheck shell)' .ci scripts cli examples tests)
PAGE = src/export/page
# A Node.js that is not Debian's own does not look where Debian keeps ESLint's modules.
# The default format needs a package that Debian only recommends.
ESLINT = NODE_PATH=/usr/share/nodejs eslint --format unix
# Without carets, clang does not count aloud the warnings that it hid in system headers.
CLANG_TIDY = clang-tidy --quiet -p build/lint --extra-arg=-fno-caret-diagnostics

# What could not be installed may be there under another name, so the step that needs it decides.
install_packages = @scripts/install-packages $@ $1 || echo "Trying with what this machine has."
configure = cmake -S . -B $1 $2 $(CMAKE_FLAGS)
compile = MAKEFLAGS=--no-print-directory cmake --build $1 --parallel $(JOBS)

.PHONY: all install package abi-baseline test test-install test-cross test-vm test-faults soak \
	fuzz demo bench lint format clean help
.NOTPARALLEL:

all: ## Build build/perflens and the libraries (the default; installs nothing)
	$(call configure,build)
	$(call compile,build)

install: ## Install what `make` built below PREFIX (/usr/local), within DESTDIR if that is set
	cmake --install build --prefix "$(PREFIX)"

package: ## Build a Debian package in build/package
	$(install_packages)
	$(call configure,build/package,-DCMAKE_INSTALL_PREFIX=/usr)
	$(call compile,build/package)
	cd build/package && cpack

abi-baseline: ## Make today's public headers those that the ABI check compares with
	$(install_packages)
	scripts/abi.py --accept

test: ## Test the library and the command; BUILD=build/NAME and CMAKE_FLAGS=... choose another build
	$(install_packages)
	$(call configure,$(BUILD),-DPERFLENS_TESTS=ON)
	$(call compile,$(BUILD))
	scripts/run-unit-tests $(BUILD)
	PERFLENS_BUILD=$(BUILD) scripts/pytest tests/cli

test-install: package ## Test the package, builds from a clone, the completions and the ABI
	$(install_packages)
	PERFLENS_BUILD=build/package scripts/pytest tests/install

test-cross: ## Test the codec, reader and writer for AArch64, s390x and 32-bit Arm, under qemu-user
	$(install_packages)
	scripts/run-cross-tests

test-vm: ## Run the tests that need a whole machine, in a QEMU guest
	$(install_packages)
	$(call configure,$(BUILD),-DPERFLENS_TESTS=ON)
	$(call compile,$(BUILD))
	scripts/run-vm-tests $(BUILD)

fuzz: ## Fuzz each parser for FUZZ_SECONDS (600); FUZZ_TARGETS chooses some
	$(install_packages)
	$(call configure,build/fuzz,-DCMAKE_C_COMPILER=clang -DPERFLENS_FUZZ=ON)
	$(call compile,build/fuzz) --target fuzzers perflens
	scripts/run-fuzzers build/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-faults: ## Fail calls as `make test` does, but from each distinct stack, under the sanitizers
	$(install_packages)
	$(call configure,build/sanitize,-DPERFLENS_TESTS=ON -DPERFLENS_SANITIZE=ON)
	$(call compile,build/sanitize)
	FAULT_DEPTH=60 PERFLENS_BUILD=build/sanitize scripts/pytest tests/cli/test_faults.py

soak: ## Run the monitor for ten minutes, and check its memory, descriptors and counts
	$(install_packages)
	$(call configure,$(BUILD),-DPERFLENS_TESTS=ON)
	$(call compile,$(BUILD)) --target test_soak
	$(BUILD)/tests/test_soak 600

demo: ## Record a small program, show where its time went, and draw its flame graph
	$(install_packages)
	@$(MAKE) --no-print-directory all
	@examples/demo/run

bench: ## Measure against perf and other peers; BENCH_FLAGS=--help lists the options
	$(call install_packages,$(if $(filter --smoke,$(BENCH_FLAGS)),,bench-large))
	@$(MAKE) --no-print-directory all
	$(call compile,build) --target bench_programs
	python3 bench/run.py $(BENCH_FLAGS)

lint: ## Check the format and run the static analysers
	$(install_packages)
	@echo clang-format; clang-format --dry-run --Werror $(FORMATTED_FILES)
	flake8
	mypy --strict --cache-dir build/mypy $(TYPED_PYTHON)
	shellcheck $(SHELL_SCRIPTS)
	tsc --project $(PAGE)
	$(ESLINT) $(PAGE)
	$(call configure,build/lint,-DPERFLENS_TESTS=ON)
	@echo clang-tidy; echo $(C_FILES) | xargs -n 1 -P 2 $(CLANG_TIDY)

format: ## Format the C and C++ sources in place
	@clang-format -i $(FORMATTED_FILES)

clean: ## Remove build/, with the benchmark's inputs
	rm -rf build

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile
	@echo "Except for all, install, format and clean, they first install the Debian or Ubuntu packages that they lack."
