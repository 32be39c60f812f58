#!/usr/bin/env bash
# Builds the C++ half of examples/bazel in two folders that share only an HTTP cache on loopback.
# The second must take every action from it. Needs nginx, with its WebDAV module, on the path.
#
#   tests/outside/remote_cache.sh [BAZEL_OPTION]...   the options build the archive

# shellcheck source=tests/outside/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

type -P nginx >/dev/null || fail "nginx is not on the path"
python=$("$root/third_party/conda/env.sh" install python)/bin/python3
port=$("$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')

mkdir -m 777 "$work/nginx"
cat >"$work/nginx/nginx.conf" <<EOF
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  client_max_body_size 0;
  client_body_temp_path temp;
  proxy_temp_path temp;
  fastcgi_temp_path temp;
  uwsgi_temp_path temp;
  scgi_temp_path temp;
  server {
    listen 127.0.0.1:$port;
    root cache;
    dav_methods PUT;
    create_full_put_path on;
  }
}
EOF
nginx -p "$work/nginx" -c nginx.conf -e error.log &
server=$!
trap 'kill "$server"; clean_up' EXIT

publish
pack "$@"

# Builds in the folder $1, which gets a prefix of its own. The other arguments go to Bazel. Sets
# `actions` to a line "MNEMONIC RUNNER" for each, and `digests` to those of the compiler's outputs.
build_in() {
  local options=(--disk_cache= "--remote_cache=http://127.0.0.1:$port" --remote_download_all)
  unpack "$1.prefix"
  enter_workspace "$1" "$1.prefix"
  if [[ -d $1.prefix/lib/drykiln/cuda ]]; then options+=(--config=cuda); fi
  bazel build "${options[@]}" --execution_log_json_file="$work/actions" "${@:2}" //:saxpy.so //:reverse_test
  bazel shutdown
  actions=$(sed -nE 's/^  "(mnemonic|runner)": "(.*)",$/\2/p' "$work/actions" | paste -d ' ' - -)
  digests=$(cd bazel-bin && sha256sum saxpy.{o,h,rs,so} reverse_test.library.so)
  sort <<<"$actions" | uniq -c
}

step "the first checkout fills the cache"
build_in "$work/first" //:from_cc
[[ $actions == *DrykilnCompile* && $actions != *"cache hit"* ]] || fail "the cache was not empty"
first=$digests

step "the second takes all from it"
build_in "$work/another/folder/second" //:from_cc
[[ $actions == *DrykilnCompile* ]] || fail "the log names no action of the compiler"
if grep -v "remote cache hit" <<<"$actions"; then fail "these missed the cache"; fi

step "a third, which ignores it, writes the same bytes"
build_in "$work/third" --noremote_accept_cached //:saxpy
[[ $actions != *"cache hit"* && $digests == "$first" ]] || fail "the outputs differ between folders"
step "passed"
