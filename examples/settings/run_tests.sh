#!/bin/bash
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${CC:-cc}" -I. settings.c tests/settings_test.c -o "$scratch/settings_test"
"$scratch/settings_test"
