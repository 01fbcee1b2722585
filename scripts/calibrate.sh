#!/usr/bin/env bash
# Installs what is missing, builds build/tokcal and calibrates this machine.
# Arguments go to `tokcal calibrate`.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

install_libraries
# Only tokcal can tell whether a llama.cpp is good. If there is none, the download need not wait.
engines=${XDG_DATA_HOME:-$HOME/.local/share}/tokcal/engines
if [[ $* == *--program* || -d $engines ]] || have llama-bench || have llama; then
    build build
else
    install_llama_cpp >&2 | build build # at once, and Ctrl-C ends both
fi
if [[ $* != *--program* ]]; then
    report=$("$root/build/tokcal" doctor --json)
    [[ $report =~ \"has_good_llama_cpp\":[[:space:]]*true ]] || install_llama_cpp
fi
exec "$root/build/tokcal" calibrate "$@"
