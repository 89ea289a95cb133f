#!/bin/bash
# compiler.sh CLANG ARGUMENT... stands in for the compiler. It compiles each source on its own,
# through a cache, and records every object and link, so that a rebuild needs no build system.
#
#   CRS_FLAGS    lines to append to each compile command
#   CRS_LINK     lines to append to each link command
#   CRS_UNKEYED  lines that say where files are, and do not change the object
#   CRS_CACHE    objects by key
#   CRS_TREE     a digest of the names of the target's files, if they are known
#   CRS_SRC      the folder that holds `project`, if it is not $SRC
#   CRS_RECORDS  gets KEY.o, KEY.unit, KEY.includes, ID.link and the list `failed`
#
# Objects carry the text crs-unit-KEY and programs crs_link_ID. So a finished program tells what it
# was made from, whatever archives, copies and renames lay between.
clang=$1
shift
given=("$@")
cd -P . || exit

read_lines() {
  local -n lines=$1
  [[ -z $2 ]] || mapfile -t "${!lines}" <<<"$2"
}
added=() added_link=() unkeyed=()
read_lines added "${CRS_FLAGS:-}"
read_lines added_link "${CRS_LINK:-}"
read_lines unkeyed "${CRS_UNKEYED:-}"

# Feature checks must see the real system: sanitizers intercept functions that it lacks.
case "$PWD/ $* " in
  */CMakeScratch/* | */CMakeTmp/* | */CompilerIdC* | */meson-private/* | *\ conftest.*)
    exec "$clang" "$@" ;;
esac

# A script may know the target by another name. Records and debug information say `project`.
src=${CRS_SRC:-${SRC:-/src}} home='' aliases=()
project=$src/project
if [[ -L $project ]]; then
  home=$(realpath "$project")
  [[ $PWD/ != "$home"/* ]] || cd "$project${PWD#"$home"}" || exit
  export PWD
fi
for name in "$src"/*; do
  [[ $name == "$project" || ! $name -ef $project ]] || aliases+=("-ffile-prefix-map=$name/=/src/project/")
done

# Expands response files, and spells paths without the links that give /src its other names.
arguments=()
for word in "$@"; do
  if [[ $word == @* && -f ${word#@} ]]; then
    mapfile -t -O "${#arguments[@]}" arguments < <(xargs printf '%s\n' <"${word#@}")
    continue
  elif [[ $word == *"$src"/* ]]; then
    name=${word#*"$src"/}
    name=${name%%/*}
    [[ $name != project && -L $src/$name ]] && word=${word/"$src/$name"/"$(realpath "$src/$name")"}
  fi
  arguments+=("$word")
done
set -- "${arguments[@]}"

links=1 output='' has_input='' dependencies='' sources=() flags=() depfile=() link=()
while (($#)); do
  word=$1
  shift
  case $word in
    -E | -S | -M | -MM | -fsyntax-only | - | -### | /dev/null | *-header | -print-* | --version)
      exec "$clang" "${given[@]}" ;;
    -c) links='' ;;
    -o) output=$1 && shift ;;
    -o*) output=${word#-o} ;;
    -MF) depfile+=("$word" "$1") && dependencies=$1 && shift ;;
    -MT | -MQ) depfile+=("$word" "$1") && shift ;;
    -MD | -MMD | -MP | -M[FTQ]* | -Wp,-M*) depfile+=("$word") ;;
    # These would lose the debug information, or refuse a sanitizer's undefined symbols.
    -s | -Wl,-s | -Wl,--strip-* | -gz* | -gsplit-dwarf | -flto*) ;;
    -static) ;;
    -Wl,*)
      word=$word,
      word=${word//,--no-undefined,/,} word=${word//,-z,defs,/,} word=${word//,-zdefs,/,}
      # GNU ld passes over this option of the compiler's, and lld does not.
      [[ ! $word =~ ,-fuse-ld=[^,]* ]] || word=${word/"${BASH_REMATCH[0]}"/}
      [[ $word == -Wl, ]] || link+=("${word%,}") ;;
    -Xlinker | -z) [[ $1 == --no-undefined || $word$1 == -zdefs ]] || link+=("$word" "$1") && shift ;;
    -x) flags+=(-x "$1") && shift ;;
    -[IDU] | -include | -imacros | -isystem | -iquote | -idirafter | -Xclang | -include-pch)
      flags+=("$word" "$1") && shift ;;
    -[IDU]* | -std=* | -xc*) flags+=("$word") ;;
    -mllvm | -target | --param | -isysroot) flags+=("$word" "$1") && link+=("$word" "$1") && shift ;;
    -[Ll]) link+=("$word$1") && shift ;;
    -[uT]) link+=("$word" "$1") && shift ;;
    -[Ll]* | -shared | -rdynamic) link+=("$word") ;;
    -*) flags+=("$word") && link+=("$word") ;;
    *.c | *.cc | *.cpp | *.cxx | *.c++ | *.C) sources+=("$word") ;;
    *) link+=("$word") && has_input=1 ;;
  esac
done
((${#sources[@]})) || [[ $links && $has_input ]] || exec "$clang" "${given[@]}"

# respell ARRAY rewrites each path in it that leads into the target by another way.
respell() {
  local -n words=$1
  local i option path name
  for i in "${!words[@]}"; do
    case $((i > 0))${words[i > 0 ? i - 1 : 0]} in 1-[xDUuz] | 1-X* | 1-mllvm | 1-target) continue ;; esac
    path=${words[i]#-[IL]} name=''
    option=${words[i]%"$path"}
    [[ $path != -* && -e $path && $path != /usr/* ]] || continue
    [[ $path == /* || $path == *..* || $PWD/ != "$project"/* ]] || continue
    if [[ ! -d $path ]]; then
      [[ $path == */* ]] || path=./$path
      name=/${path##*/} path=${path%/*}/
    fi
    path=$(cd -P -- "$path" && echo "$PWD") || continue
    [[ $path/ != "${home:-$project}"/* ]] || path=$project${path#"${home:-$project}"}
    [[ $path/ != "$src"/* ]] || words[i]=$option$path$name
  done
}
if [[ $home || ($PWD/ == "$src"/* && $PWD/ != "$project"/*) ]]; then
  respell sources
  respell flags
  respell link
fi
flags+=("${added[@]}")

digest() { sha256sum | cut -c1-24; }

real_paths() {
  local path
  if [[ $home ]]; then
    xargs -r -d '\n' realpath -m -- | while IFS= read -r path; do echo "${path/#"$home"\//"$project"/}"; done
  else
    xargs -r -d '\n' realpath -m --
  fi
}

# keep FILE NAME puts a file into the cache, whole or not at all.
keep() {
  local draft
  draft=$(mktemp "$CRS_CACHE/XXXXXX") && cp "$1" "$draft" && mv "$draft" "$CRS_CACHE/$2"
}

# find_key SOURCE OBJECT sets key, and writes the list of includes and any file of dependencies.
find_key() {
  # The source with its includes pasted in is all that the compiler reads.
  "$clang" "${flags[@]}" "${unkeyed[@]}" "${depfile[@]}" -E -frewrite-includes "$1" -o "$2" || return
  key=$({ printf '%s\0' "$clang" "$PWD" "$1" "${flags[@]}" && cat "$2"; } | digest)
  sed -n 's/^# 1 "\([^<].*\)"[ 1-4]*$/\1/p' "$2" | sort -u |
    real_paths >"$CRS_RECORDS/$key.includes"
  rm -f "$2"
}

# recall_key SOURCE OBJECT does the same without the compiler, which takes long to start, when the
# command, the names in the tree and the content of every file that it read are as they were once.
recall_key() {
  local memo note=$CRS_RECORDS/memo-$$
  memo=$({ printf '%s\0' "$clang" "$PWD" "$1" "$CRS_TREE" "${flags[@]}" "${depfile[@]}" "${depfile:+$2}" &&
    cat "$1"; } | digest).memo
  # A memo is the key, a line of digest for each include, an empty line, and the dependencies.
  if cp "$CRS_CACHE/$memo" "$note" 2>/dev/null && sed '1d;/^$/Q' "$note" | sha256sum --check --status; then
    read -r key <"$note"
    sed '1d;/^$/Q;s/^[0-9a-f]*  //' "$note" >"$CRS_RECORDS/$key.includes"
    [[ -z $dependencies ]] || sed '1,/^$/d' "$note" >"$dependencies"
  else
    find_key "$@" || return
    { echo "$key" && xargs -r -d '\n' sha256sum -- <"$CRS_RECORDS/$key.includes" && echo &&
      cat "${dependencies:-/dev/null}"; } >"$note" 2>/dev/null &&
      ! grep -q '^[\]' "$note" && keep "$note" "$memo"
  fi
  rm -f "$note"
}

# compile SOURCE OBJECT
compile() {
  local key entry
  if [[ ${CRS_TREE:-} && -f $1 && ${#unkeyed[@]} == 0 && ($dependencies || ${#depfile[@]} == 0) ]]; then
    recall_key "$@" || return
  else
    find_key "$@" || return
  fi
  if ! cp "$CRS_CACHE/$key.o" "$2" 2>/dev/null; then
    "$clang" "${flags[@]}" "${unkeyed[@]}" "${aliases[@]}" \
      -Xclang -dwarf-debug-flags -Xclang "crs-unit-$key" -c "$1" -o "$2" || return
    if [[ " ${flags[*]} " == *" -DCRS_WRAPPED_MAIN "* ]]; then
      objcopy --redefine-sym main=crs_program_main "$2" || return
    fi
    keep "$2" "$key.o"
  fi
  entry=$(readelf -sW "$2" 2>/dev/null |
    sed -nE '/ FUNC +GLOBAL +\w+ +[0-9]+ (main|LLVMFuzzerTestOneInput)$/{s/.* //p;q}')
  cp "$2" "$CRS_RECORDS/$key.o"
  printf '%s\0' "$clang" "$PWD" "$1" "$entry" "${flags[@]}" >"$CRS_RECORDS/$key.unit"
  objects+=("$CRS_RECORDS/$key.o")
}

objects=()
if [[ $links ]] && ((${#sources[@]})); then
  temporary=$(mktemp)
  trap 'rm -f "$temporary"' EXIT
fi
for source in "${sources[@]}"; do
  name=${source##*/}
  if ! compile "$source" "${temporary:-${output:-${name%.*}.o}}"; then
    real_paths <<<"$source" >>"$CRS_RECORDS/failed"
    exit 1
  fi
done
[[ $links ]] || exit 0

output=${output:-a.out}
link=("${objects[@]}" "${link[@]}" "${added_link[@]}")
id=$(printf '%s\0' "$PWD" "${output##*/}" "${link[@]}" | digest)
"$clang" "${link[@]}" "-Wl,--defsym=crs_link_$id=0" -o "$output" || exit
printf '%s\0' "$PWD" "$output" "${link[@]}" >"$CRS_RECORDS/$id.link"
