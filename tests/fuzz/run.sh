#!/usr/bin/env bash
# Fuzzes one parser with libFuzzer. FOLDER keeps the corpus between runs, and any input that crashes.
#
#   tests/fuzz/run.sh ptx|manifest|target SECONDS FOLDER [LIBFUZZER_OPTION]...
set -euo pipefail

if (($# < 3)) || [[ ! $1 =~ ^(ptx|manifest|target)$ ]]; then
  echo "usage: tests/fuzz/run.sh ptx|manifest|target SECONDS FOLDER [LIBFUZZER_OPTION]..." >&2
  exit 2
fi
parser=$1
folder=$(realpath -m "$3")
corpus=$folder/$parser
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

if [[ ! -d $corpus ]]; then
  tools/bazel run --config=cuda //tests/fuzz:seeds -- "$parser" "$corpus"
fi
PARSER=$parser tools/bazel run --config=fuzz //tests/fuzz -- "$corpus" -max_total_time="$2" \
  -timeout=10 -max_len=16384 -artifact_prefix="$folder/$parser-" "${@:4}"
