#!/bin/bash
# Builds the harness as OSS-Fuzz does. The flags are lists of words, so they are not quoted.
# shellcheck disable=SC2086
set -eu
cd "$(dirname "$0")"
$CC $CFLAGS -c settings.c -o "$WORK/settings.o"
$CC $CFLAGS -I. -c fuzz/settings_fuzzer.c -o "$WORK/settings_fuzzer.o"
$CXX $CXXFLAGS $LIB_FUZZING_ENGINE "$WORK/settings_fuzzer.o" "$WORK/settings.o" -o "$OUT/settings_fuzzer"
