#!/usr/bin/env bash
# Builds examples/cargo against a git URL of the working tree, with the Cargo on the path, and runs it.
# CI has no time to build the runtime's crates once more; cargo_test checks their manifests instead.
#
#   tests/outside/cargo.sh DRYKILN   the path of a compiler

# shellcheck source=tests/outside/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

(($# == 1)) || fail "usage: tests/outside/cargo.sh DRYKILN"
DRYKILN=$(realpath "$1")
export DRYKILN DRYKILN_DEVICE=sim

publish
cp -R "$work/drykiln.git/examples" "$work/examples"
cd "$work/examples/cargo"
sed -i "s#{ path = .* }#{ git = \"$url\" }#" Cargo.toml
# The user's mirrors and downloads serve, and the clone of a temporary URL stays out of their cache.
mkdir "$work/cargo"
for shared in "${CARGO_HOME:-$HOME/.cargo}"/{config*,registry}; do
  if [[ -e $shared ]]; then ln -s "$shared" "$work/cargo"; fi
done
CARGO_HOME=$work/cargo CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false cargo build --target-dir=target

"$DRYKILN" compile ../distance.mlir --target sm_80 -o distance.so
prints 25 target/debug/linked
prints 25 target/debug/loaded distance.so
step "passed"
