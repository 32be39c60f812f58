#!/usr/bin/env bash
# The template of //tools:install; defs.bzl fills in the names between at signs.
set -euo pipefail

usage() {
  cat <<'EOF'
usage: tools/bazel run [--config=cuda] //tools:install -- [--without-lavapipe] PREFIX

Installs drykiln into PREFIX's bin/, include/, lib/ and share/. The prefix can be moved afterwards.

  --without-lavapipe   leave out the Vulkan driver for machines that have no GPU
EOF
}

wrong_usage() {
  usage >&2
  exit 2
}

prefix=
left_out=
for argument; do
  case $argument in
    --without-lavapipe) left_out=lib/drykiln/vulkan ;;
    -h | --help) usage && exit ;;
    -*) wrong_usage ;;
    *) if [[ -z $prefix ]]; then prefix=$argument; else wrong_usage; fi ;;
  esac
done
[[ -n $prefix ]] || wrong_usage

# Not through links: a test that runs this has its own, fresher runfiles.
runfiles=$(realpath --no-symlinks "$0").runfiles
[[ -d $runfiles ]] || runfiles=$RUNFILES_DIR
sources=$runfiles/@WORKSPACE@

cd "${BUILD_WORKING_DIRECTORY:-.}"
mkdir -p "$prefix"
prefix=$(readlink -f "$prefix")

# Everything is staged first, so a full disk or an interrupt leaves an earlier installation whole.
stage=$(mktemp -d "$prefix/.drykiln-install.XXXXXX")
trap 'rm -rf "$stage"' EXIT

while read -r action source folder; do
  [[ $folder != "$left_out" ]] || continue
  mode=644
  if [[ /$folder == */bin || ${source##*/} == lib*.so* ]]; then mode=755; fi
  staged=$stage/new/$folder/${source##*/}
  install -D -m $mode "$sources/$source" "$staged"
  if [[ $action == strip ]]; then "$sources/@STRIP@" --strip-unneeded "$staged"; fi
done <<'EOF'
@FILES@
EOF

# lib/drykiln is ours alone and is replaced whole; other programs may share the other folders.
cd "$stage/new"
find . -path ./lib/drykiln -prune -o -type d -print | while read -r folder; do mkdir -p "$prefix/$folder"; done
if [[ -e $prefix/lib/drykiln ]]; then mv "$prefix/lib/drykiln" "$stage/old"; fi
mv lib/drykiln "$prefix/lib/"
find . -type f | while read -r file; do mv -fT "$file" "$prefix/$file"; done

echo "Installed drykiln into $prefix" >&2
