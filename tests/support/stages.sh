# shellcheck shell=bash
# Runs named stages, all of them even after a failure, and sums them up. Source it.

stage_lines=()
stage_failures=0
stages_not_run=0

# stage NAME COMMAND... The command exits with 77 if this machine cannot run it, and says why.
stage() {
    local name=$1 began=$SECONDS outcome=passed status=0
    shift
    printf '\n== %s\n' "$name"
    "$@" || status=$?
    if ((status == 77)); then
        outcome='NOT RUN'
        stages_not_run=$((stages_not_run + 1))
    elif ((status != 0)); then
        outcome=FAILED
        stage_failures=$((stage_failures + 1))
    fi
    stage_lines+=("$(printf '%-7s %4d s  %s' "$outcome" $((SECONDS - began)) "$name")")
    printf '== %s\n' "${stage_lines[-1]}"
}

# Fails if any stage did.
report_stages() {
    printf '%s\n' '' "${stage_lines[@]}"
    ((stage_failures == 0))
}

# run_ctest FOLDER [CTEST OPTION...] Tests spend much of their time waiting, so two run on a core.
run_ctest() {
    ctest --test-dir "$1" --parallel $((2 * $(nproc))) --output-on-failure --no-tests=error "${@:2}"
}
