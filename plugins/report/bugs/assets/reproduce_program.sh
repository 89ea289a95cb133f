#!/usr/bin/env bash
# Runs one input through the prebuilt program that it crashed. Nothing is sandboxed.
#
#   reproduce.sh [--gdb] [--program FILE] [INPUT]
#
# Exit status: 1 the input crashed, 0 it ran cleanly, 2 it could not be run.
program='' arguments=()
# The recipe.

give_up() {
  echo "reproduce.sh: could not run: $*" >&2
  exit 2
}

usage="usage: reproduce.sh [--gdb] [--program FILE] [INPUT]"
input=$(dirname -- "$(realpath -- "$0")")/pov
debug=
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) echo "$usage" && exit 0 ;;
    --gdb) debug=1 ;;
    --program) shift && program=${1-} ;;
    -*) give_up "unknown option $1; $usage" ;;
    *) input=$1 ;;
  esac
  shift
done
[ -x "$program" ] || give_up "there is no program '$program'. Name it with --program FILE."
[ -r "$input" ] || give_up "cannot read the input."
program=$(realpath -- "$program")
arguments=("${arguments[@]//@@/"$input"}")
export ASAN_OPTIONS=abort_on_error=1:$ASAN_OPTIONS UBSAN_OPTIONS=halt_on_error=1:abort_on_error=1
[ -z "$debug" ] || exec gdb -q -ex "run ${arguments[*]@Q} < ${input@Q}" -ex backtrace "$program"

log=$(mktemp) || give_up "cannot make a temporary file."
trap 'rm -f "$log"' EXIT
timeout 25 "$program" "${arguments[@]}" <"$input" 2>&1 | tee "$log" >&2
status=${PIPESTATUS[0]}
((status != 126 && status != 127)) || give_up "the program does not start."
if ((status == 124 || (status > 128 && status < 160))) || grep -aqE 'ERROR: (\w+Sanitizer|libFuzzer)' "$log"; then
  echo "reproduce.sh: the input crashed ${program##*/}"
  exit 1
fi
echo "reproduce.sh: the input ran cleanly"
