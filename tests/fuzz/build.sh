#!/bin/bash
# Builds a fuzzer for each parser of crs. tests/fuzz/run puts this at the top of a copy of the source.
set -eu
cd "$(dirname "$0")"
read -ra compile <<<"$CXX $CXXFLAGS -std=c++20 -Ihost -Isdk/include -Isdk/toolkit/include -Isdk/toolkit/src -Iplugins/triage"

# Whole folders where that is cheap, so that a new parser needs no entry here. The linker takes from
# the archive only what a harness uses.
printf '%s\n' sdk/toolkit/src/{base,diff}/*.cpp \
  sdk/toolkit/src/triage/{addresses,crash_parser,crash_report,frames,same_fault}.cpp \
  sdk/toolkit/src/source/threat_{model,markdown}.cpp \
  plugins/triage/claims/*.cpp plugins/triage/ranking/fault_class.cpp \
  host/schema/*.cpp host/worker/message.cpp host/store/artifact.cpp fuzz/entry.cpp >"$WORK/sources"
xargs -P "$(nproc)" -I{} "${compile[@]}" -c {} -o {}.o <"$WORK/sources"
sed 's/$/.o/' "$WORK/sources" | xargs ar rcs "$WORK/parsers.a"

for harness in fuzz/*_fuzzer.cpp; do
  name=$(basename "$harness" .cpp)
  "${compile[@]}" "$LIB_FUZZING_ENGINE" "$harness" fuzz/entry.cpp.o "$WORK/parsers.a" \
    -lboost_json -lfmt -lre2 -lmd4c -lcrypto -lexpat -lyaml-cpp -lz -o "$OUT/$name"
  cp -r "seeds/${name%_fuzzer}" "$OUT/${name}_seed_corpus"
done
