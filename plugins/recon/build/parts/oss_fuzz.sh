# shellcheck shell=bash
# What an OSS-Fuzz image gives a build.sh. The target starts out as $SRC/project.
top=$SRC
not_done=

note() { not_done+="${not_done:+; }$1"; }

# Scripts copy, search and leave the source's folder, so it must be a real one. $SRC/project is a
# link to it meanwhile.
rename_target() {
  rm -rf "${top:?}/$1"
  mkdir -p "$(dirname "$top/$1")"
  mv "$top/project" "$top/$1"
  ln -s "$1" "$top/project"
  place=$1
}

finish() {
  local status=$?
  if [[ ${place:-} ]]; then
    rm -f "$top/project"
    mkdir -p "$top/$place"
    mv "$top/$place" "$top/project"
    ln -sr "$top/project" "$top/$place"
  fi
  ((status == 0)) || [[ -z $not_done ]] || printf '\nNot done from the Dockerfile: %s\n' "$not_done"
}
trap finish EXIT

# Keeps the project folder as it was given, for COPY to read.
save_context() {
  mkdir -p "$top/.crs/context"
  find "$top" -mindepth 1 -maxdepth 1 ! -name project ! -name .crs \
    -exec cp -Rp -t "$top/.crs/context" {} +
}

# copy FROM... TO, as Docker does: of a folder, it takes what is inside.
copy() {
  local to=${!#} from
  for from in "${@:1:$#-1}"; do
    if [[ $from -ef $to || $from -ef $to/${from##*/} ]]; then
      continue
    elif [[ -d $from ]]; then
      mkdir -p "$to" && cp -Rp "$from/." "$to"
    else
      mkdir -p "$(dirname "${to}x")" && cp -p "$from" "$to"
    fi || return
  done
}

# libFuzzer and the system's libraries use the default C++ library here, so everything must.
adapt_compiler() {
  local real
  real=$(command -v "$2")
  {
    printf '#!/bin/bash\nreal=%q\n' "$real"
    cat <<'END'
words=()
for word; do
  case $word in
    -stdlib=libc++) ;;
    -lc++ | -lc++abi | -l:libc++*.a | /usr/*/libc++*.a) words+=(-lstdc++) ;;
    -lFuzzingEngine | /usr/lib/libFuzzingEngine.a)
      # A check that the library exists brings a main of its own, which libFuzzer's would clash with.
      case "$PWD/ $*" in
        */meson-private/* | */CMakeScratch/* | */CMakeTmp/* | *\ conftest.*) ;;
        *) words+=(-fsanitize=fuzzer) ;;
      esac ;;
    *) words+=("$word") ;;
  esac
done
exec "$real" "${words[@]}"
END
  } >"$top/.crs/bin/$1"
  chmod +x "$top/.crs/bin/$1"
}

# Packages and submodules must be there already, and a script is not to change the machine.
leave_out_installs() {
  local tool
  for tool in apt apt-get pip pip3 ldconfig; do
    printf '#!/bin/sh\necho "crs does not run: %s $*" >&2\n' "$tool" >"$top/.crs/bin/$tool"
  done
  # shellcheck disable=SC2016
  printf '#!/bin/bash\n[ "$1" = submodule ] || exec %q "$@"\n' \
    "$(command -v git || echo /usr/bin/git)" >"$top/.crs/bin/git"
  chmod +x "$top"/.crs/bin/*
}

use_image_tools() {
  if [[ ! -d $top/.crs/bin ]]; then
    mkdir "$top/.crs/bin"
    adapt_compiler clang "$CC"
    adapt_compiler clang++ "$CXX"
    leave_out_installs
    command -v python >/dev/null || ln -s "$(command -v python3 || echo python3)" "$top/.crs/bin/python"
  fi
  export PATH=$top/.crs/bin:$PATH CC=clang CXX=clang++ CCC=clang++
  export FUZZING_LANGUAGE=c++ FUZZER_LDFLAGS='' CXXFLAGS_EXTRA=''
  export COVERAGE_FLAGS=-fsanitize=fuzzer-no-link LIB_FUZZING_ENGINE_DEPRECATED=/usr/lib/libFuzzingEngine.a
  SANITIZER_FLAGS=$(grep -oE -- '-f(no-)?sanitize\S*' <<<"${CFLAGS:-}" | grep -v =fuzzer | xargs)
  export SANITIZER_FLAGS
  [[ ${SANITIZER:-} != undefined ]] || CFLAGS+=' -fno-sanitize=function'
}

# In a real image, $SRC/project is a link to the source, and all of this has been done.
is_image() { [[ -L $top/project && -z ${place:-} ]]; }
