#!/usr/bin/env bash
# Tries examples/bazel against a git URL of the working tree, and has it build the compiler itself.
# That takes as long as drykiln's own build, so CI leaves it out.

# shellcheck source=tests/outside/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

publish
enter_workspace "$work/workspace"
try_workspace
step "passed"
