# shellcheck shell=bash
# use.sh PREFIX [SYSROOT]: does the main jobs with nothing but what is installed under PREFIX.
set -Eeuo pipefail
trap 'echo "use.sh, line $LINENO failed: $BASH_COMMAND" >&2' ERR
prefix=$1
export PKG_CONFIG_PATH PKG_CONFIG_SYSROOT_DIR=${2:-}
PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name quotad.pc)")
libraries=$(dirname "$PKG_CONFIG_PATH")
((EUID != 0))

home=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; rm -rf "$home"' EXIT
cd "$home"

start() {
    exec 3< <(exec "$prefix/bin/quotad" --listen 127.0.0.1:0 --log-level warn)
    server=$!
    read -r -t 30 -u 3 _ _ url
}

stop() {
    kill "$server"
    wait "$server"
    server=
}

# expect STATUS PATH [CURL OPTION...] leaves the body in the file `reply`.
expect() {
    [[ $(curl -sS -m 30 -o reply -w '%{http_code}' "$url$2" "${@:3}") == "$1" ]] ||
        { echo "$2 did not give $1: $(<reply)" >&2 && return 1; }
}

use_server() {
    start
    expect 200 /v1/import -d "set_quota TYPE => THROTTLE, USER => 'alice', LIMIT => '1req/day'"
    expect 200 /v1/check -d '{"user":"alice"}'
    expect 429 /v1/check -d '{"user":"alice"}'
    stop
    start
    expect 429 /v1/check -d '{"user":"alice"}'
    [[ $(sqlite3 quotad-data/quota.db 'SELECT subject FROM quota_audit') == users/alice ]]
    [[ -z $(find quotad-data -perm /027) ]]
    expect 200 /openapi.json

    expect 200 /
    local file files
    files=$(grep -oE 'web/[a-z_./-]+' reply)
    [[ $files == *.js* && $files == *.css* ]]
    for file in $files; do
        expect 200 "/$file"
    done
    stop
}

use_library() {
    local example=$prefix/share/quotad/example.c strict=(-Wall -Wextra -pedantic -Werror) flags
    read -ra flags <<<"$(pkg-config --cflags --libs quotad)"
    cc -std=c99 "${strict[@]}" -o shared "$example" "${flags[@]}"
    c++ -std=c++11 "${strict[@]}" -o plus -x c++ "$example" "${flags[@]}"
    read -ra flags <<<"$(pkg-config --static --cflags --libs quotad)"
    cc -static "${strict[@]}" -o static "$example" "${flags[@]}"

    # The manual shows what the example prints.
    sed -n '/^alice: read/,/^bob: /p' "$prefix/share/doc/quotad/docs/reference/library.md" >wanted
    grep -q quota_exceeded wanted
    LD_LIBRARY_PATH=$libraries ./shared | diff wanted -
    LD_LIBRARY_PATH=$libraries ./plus | diff wanted -
    ./static | diff wanted -
    [[ $(readelf -d shared) == *'[libquotad.so.0]'* ]]
    [[ "quotad $(pkg-config --modversion quotad)" == "$("$prefix/bin/quotad" --version)" ]]

    grep -oE '\bquotad_[a-z_]+\(' "$prefix/include/quotad.h" | tr -d '(' | sort -u >declared
    nm -gj --defined-only "$libraries/libquotad.a" | sed '/:$/d; /^$/d' | sort | diff declared -
    nm -Dj --defined-only "$libraries/libquotad.so" | sed '/^QUOTAD_/d; s/@.*//' | sort |
        diff declared -
}

use_manuals() {
    MANWIDTH=200 man --warnings=w -M "$prefix/share/man" quotad >page 2>warnings
    diff /dev/null warnings
    "$prefix/bin/quotad" --help | sed -n '/^  --/,/^  --help/p' | sed '$d; s/^ *//' >options
    grep -q -- --listen options
    while read -r line; do
        grep -qF -- "$line" page
    done <options
    grep -q QuotadDown "$prefix/share/quotad/alerts.yml"
}

use_server
use_library
use_manuals
