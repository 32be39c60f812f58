#!/usr/bin/env bash
# The template of a gpu_test; test.bzl fills in the names between at signs.
set -uo pipefail
export LC_ALL=C

run=(@RUN@)
judge=(@JUDGE@)
targets=(@TARGETS@)
output=$TEST_TMPDIR/output
log=$TEST_TMPDIR/log

# The end of standard input, as text that is valid anywhere in XML.
escape() {
  tail -c 65536 | tr -c '\11\12\40-\176' '?' | sed 's/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g; s/"/\&quot;/g'
}

# Runs one target, and passes its arguments on to the runner.
run_case() {
  local status=0
  "${run[@]}" --target "$@" >"$output" || status=$?
  cat "$output"
  ((status == 0)) || return "$status"
  ((${#judge[@]} == 0)) || "${judge[@]}" --allow-empty --input-file "$output"
}

suite=$(escape <<<"$TEST_TARGET")
cases=()
failures=0
for target in "${targets[@]}"; do
  [[ $target == *"${TESTBRIDGE_TEST_ONLY:-}"* ]] || continue
  start=$(date +%s%3N)
  run_case "$target" "$@" >"$log" 2>&1
  status=$?
  milliseconds=$(($(date +%s%3N) - start))
  printf -v seconds '%d.%03d' $((milliseconds / 1000)) $((milliseconds % 1000))

  cat "$log"
  if ((status == 0)); then
    echo "PASSED $target"
    verdict="<system-out>$(escape <"$log")</system-out>"
  else
    echo "FAILED $target"
    failures=$((failures + 1))
    message=$(grep -a -m1 'error: ' "$log" || echo "exit status $status")
    verdict="<failure message=\"$(escape <<<"$message")\">$(escape <"$log")</failure>"
  fi
  cases+=("<testcase classname=\"$suite\" name=\"$target\" time=\"$seconds\">$verdict</testcase>")
done

printf '%s\n' '<?xml version="1.0" encoding="UTF-8"?>' '<testsuites>' \
  "<testsuite name=\"$suite\" tests=\"${#cases[@]}\" failures=\"$failures\" errors=\"0\">" \
  "${cases[@]}" '</testsuite>' '</testsuites>' >"$XML_OUTPUT_FILE"
((failures == 0))
