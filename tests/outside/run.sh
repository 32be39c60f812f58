#!/usr/bin/env bash
# Tries the archive, and the examples for C and Bazel against it and a git URL of the working tree.
#
#   tests/outside/run.sh [BAZEL_OPTION]...   the options, such as --config=cuda, build the archive

# shellcheck source=tests/outside/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

make=$("$root/third_party/conda/env.sh" install make)
prefix=$work/prefix
examples=$work/examples

# With no variables. Root becomes a user who can read neither its cache nor its home.
as_ordinary_user() {
  local become=()
  if ((EUID == 0)); then become=(setpriv --reuid=65534 --regid=65534 --clear-groups); fi
  "${become[@]}" env -i "$@"
}

step "the archive"
publish
pack "$@"
unpack "$prefix"
cp -R "$work/drykiln.git/examples" "$examples"
mkdir -m 777 "$work/user"
cd "$work/user"
install -m 644 "$examples/dense_layer.mlir" .
as_ordinary_user "$prefix/bin/drykiln" compile dense_layer.mlir --target={sm_80,vulkan,cpu} -o layer.so
for device in sim vulkan; do
  as_ordinary_user "$prefix/bin/drykiln-run" layer.so --device $device --check
done

step "C, with pkg-config"
cd "$examples/c"
PKG_CONFIG_PATH=$prefix/lib/pkgconfig "$make/bin/make" --silent CC="$sdk/bin/x86_64-conda-linux-gnu-gcc" PKG_CONFIG="$make/bin/pkgconf"
for device in sim vulkan; do
  prints 25 as_ordinary_user DRYKILN_DEVICE=$device ./linked
  prints 25 as_ordinary_user DRYKILN_DEVICE=$device ./loaded distance.so
done

step "Bazel, by git URL, with the archive's compiler"
enter_workspace "$work/workspace" "$prefix"
try_workspace

step "Bazel with CUDA"
if [[ -d $prefix/lib/drykiln/cuda ]]; then
  bazel test --config=cuda --test_output=errors //:tangent_test
  inputs=$(bazel aquery --config=cuda 'mnemonic(DrykilnCompile, //:tangent_test)' | grep Inputs:)
  [[ $inputs == *ptxas* && $inputs == *libdevice* && $inputs != *vulkan* ]] || fail "wrong $inputs"
else
  fails_with "packaged without --config=cuda" bazel test --config=cuda //:tangent_test
fi

step "Bazel, with the compiler's source: analysis only"
bazel build --nobuild --extra_toolchains=@drykiln//tools/rules:from_source //...
step "passed"
