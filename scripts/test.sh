#!/usr/bin/env bash
# Installs what is missing, builds, lints, and runs the tests under ASan and UBSan.
# Arguments go to pytest.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"
cd "$root"

install_libraries
install_test_tools
install_wasm_toolchain
install_packages chromium

# Downloads wait for the network, and many tests for a server, so other work runs beside them.
{
    install_llama_cpp
    install_ollama
} &
downloads=$!
build build -DTOKCAL_WERROR=ON
build build-asan -DTOKCAL_TESTS=ON -DTOKCAL_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug
wait "$downloads"
install_ollama # puts it on PATH
PATH=$deps/llama.cpp/bin:$PATH
export TOKCAL=build-asan/tokcal

nice scripts/lint.sh &>build/lint.log &
lint=$!
failed=0
say "Unit tests"
G_SLICE=always-malloc ctest --test-dir build-asan --parallel "$jobs" --output-on-failure || failed=1
say "Command tests"
pytest --numprocesses $((jobs < 8 ? jobs + 1 : 8)) --dist worksteal "$@" || failed=1
wait "$lint" || failed=1
cat build/lint.log >&2
exit "$failed"
