#!/usr/bin/env bash
# Builds the source with the recorded harness and flags, and runs one input. It needs clang and
# the project's build tools, but not crs. Nothing is sandboxed.
#
#   reproduce.sh [--gdb] [--source DIR] [INPUT]
#
# Exit status: 1 the input crashed, 0 it ran cleanly, 2 it could not be run.

# Where this script has a patch.diff beside it, patch_state says whether the source has that patch.
input_name=pov patch_state=
function=
source_folder=
pov_harnesses=()
harnesses=()
# The recipe.

give_up() {
  echo "reproduce.sh: could not run: $*" >&2
  exit 2
}

usage="usage: reproduce.sh [--gdb] [--source DIR] [INPUT]"
here=$(dirname -- "$(realpath -- "$0")")
input=
debug=
wanted_state=applied
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) echo "$usage" && exit 0 ;;
    --gdb) command -v gdb >/dev/null || give_up "gdb is not installed." && debug=1 ;;
    --source=*) source_folder=${1#*=} ;;
    --source) shift && source_folder=${1-} ;;
    --unpatched) [ -n "$patch_state" ] || give_up "unknown option $1; $usage" && wanted_state=not_applied ;;
    -*) give_up "unknown option $1; $usage" ;;
    *) [ -z "$input" ] || give_up "more than one input; $usage" && input=$1 ;;
  esac
  shift
done
if [ -z "$input" ]; then
  input=$here/$input_name
  harnesses=("${pov_harnesses[@]}")
fi
[ ${#harnesses[@]} -gt 0 ] || give_up "the run that wrote this script had no build of the target."
[ -d "$source_folder" ] || give_up "there is no folder '$source_folder'. Name the source with --source DIR."

scratch=$(mktemp -d) || give_up "cannot make a temporary folder."
trap 'rm -rf "$scratch"' EXIT
trap 'exit 2' HUP INT TERM
export SRC=$scratch/src OUT=$scratch/out WORK=$scratch/work
mkdir -p "$SRC/project" "$OUT" "$WORK"
cat -- "$input" >"$scratch/input" || give_up "cannot read the input."

# The build runs in a copy, so that the source stays as it is.
set -o pipefail
tar -C "$source_folder" --exclude=.git --exclude=.crs -cf - . | tar -C "$SRC/project" --no-same-owner -xf - ||
  give_up "cannot copy $source_folder."
chmod -R u+w "$SRC"
if [ -n "$patch_state" ] && [ "$patch_state" != "$wanted_state" ]; then
  direction=()
  [ "$wanted_state" = applied ] || direction=(-R)
  # Inside someone's repository, git would take the paths to start from its top.
  (cd "$SRC/project" && {
    GIT_CEILING_DIRECTORIES=$SRC git apply "${direction[@]}" "$here/patch.diff" ||
      patch -p1 --binary --force "${direction[@]}" <"$here/patch.diff"
  }) >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2 && give_up "patch.diff does not fit $source_folder."; }
fi
echo "reproduce.sh: building ${harnesses[*]} from $source_folder" >&2
print_build_script >"$scratch/build.sh"
if ! (cd "$SRC/project" && bash -e "$scratch/build.sh") >"$scratch/log" 2>&1 </dev/null; then
  tail -n 40 "$scratch/log" >&2
  give_up "the build failed."
fi

cd "$WORK" || exit 2
if [ -n "$debug" ]; then
  # A sanitizer reports on the stack of the fault, and then exits. A signal stops gdb by itself.
  # shellcheck disable=SC2034 # run_harness uses it.
  debugger=(gdb -q -iex 'set debuginfod enabled off' -ex 'set pagination off' -ex 'set confirm off'
    -ex "set substitute-path /src $SRC" -ex 'catch syscall exit_group' -ex run
    -ex "${function:+frame function }${function:-backtrace}" -ex list --args)
  trap : INT
  run_harness "${harnesses[0]}" "$scratch/input"
  exit
fi
for harness in "${harnesses[@]}"; do
  run_harness "$harness" "$scratch/input" 2>&1 </dev/null | tee "$scratch/log" >&2
  status=${PIPESTATUS[0]}
  # A harness that dies before libFuzzer hands it the input has shown nothing about the input.
  grep -aq 'Running: ' "$scratch/log" || give_up "$harness ended with status $status before it read the input."
  if [ "$status" -ne 0 ]; then
    echo "reproduce.sh: the input crashed $harness"
    exit 1
  fi
done
echo "reproduce.sh: the input ran cleanly"
