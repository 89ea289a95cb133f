#!/usr/bin/env bash
# Builds the project with a sanitizer, in a temporary folder, and runs each input in tests.txt.
# It needs clang and the project's build tools. Nothing is sandboxed.
#
#   run.sh [--source DIR] [IDENTITY...]
#
# Exit status: 0 no input crashes, 1 some do, 2 they could not be run.
here=$(dirname -- "$(realpath -- "$0")")
landmark='' source_folder=''
# The recipe.

give_up() {
  echo "run.sh: could not run: $*" >&2
  exit 2
}

# The nearest folder above this one, or above the working folder, that holds the project.
find_source() {
  local folder
  for folder in "$here" "$PWD"; do
    while [ -n "$folder" ] && [ ! -e "$folder/$landmark" ]; do folder=${folder%/*}; done
    [ -z "$folder" ] || { echo "$folder" && return; }
  done
  cat -- "$here/.origin" 2>/dev/null
}

wanted=()
while [ $# -gt 0 ]; do
  case $1 in
    --source) shift && source_folder=${1-} ;;
    -*) give_up "usage: run.sh [--source DIR] [IDENTITY...]" ;;
    *) grep -q "^${1:0:8} " "$here/tests.txt" || give_up "tests.txt has no $1." && wanted+=("${1:0:8}") ;;
  esac
  shift
done
source_folder=${source_folder:-$(find_source)}
[ -d "$source_folder" ] || give_up "the project was not found. Name it with --source DIR."

scratch=$(mktemp -d) || give_up "cannot make a temporary folder."
trap 'rm -rf "$scratch"' EXIT
trap 'exit 2' HUP INT TERM
export SRC=$scratch/src OUT=$scratch/out WORK=$scratch/work HARNESSES=$here/harnesses
mkdir -p "$SRC/project" "$OUT" "$WORK"
set -o pipefail
tar -C "$source_folder" --exclude=.git --exclude=.crs --exclude=CMakeCache.txt -cf - . |
  tar -C "$SRC/project" --no-same-owner -xf - || give_up "cannot copy $source_folder."
chmod -R u+w "$SRC"
print_build_script >"$scratch/build.sh"
if ! (cd "$SRC/project" && unset MAKEFLAGS && bash -e "$scratch/build.sh") >"$scratch/log" 2>&1 </dev/null; then
  tail -n 40 "$scratch/log" >&2
  give_up "the build failed."
fi

cd "$WORK" || exit 2
failed=0
while read -r identity harness kind title || [ -n "$identity" ]; do
  [[ $identity && $identity != \#* ]] || continue
  if ((${#wanted[@]})); then
    [[ " ${wanted[*]} " == *" $identity "* ]] || continue
  elif [[ $kind == *accepted ]]; then
    echo "skipped  $identity  $title (accepted)" && continue
  fi
  export LEAKS=0
  [[ $kind != leak* ]] || LEAKS=1
  run_harness "$harness" "$here/inputs/$identity" >"$scratch/log" 2>&1 </dev/null
  status=$?
  grep -aq 'Running: ' "$scratch/log" || give_up "$harness ended before it read $identity."
  ((status == 0)) && echo "passed   $identity  $title" && continue
  head -n 40 "$scratch/log" >&2
  echo "FAILED   $identity  $title"
  failed=1
done < <(tr -d '\r' <"$here/tests.txt")
exit $failed
