# Writes harnesses for the entry points that take untrusted bytes.
name: crs-harness-gen
version: "1.0.0"
type: [harness-gen]

prepare_phase:
  hcl: ../images/bake.hcl

target_build_phase:
  - name: crs-build
    dockerfile: ../images/builder.Dockerfile
    outputs: [build, project]

crs_run_phase:
  harness-gen:
    dockerfile: ../images/runner.Dockerfile
    additional_env:
      CRS_ROLE: harness-gen

supported_target:
  mode: [full, delta]
  language: [c, c++]
  sanitizer: [address, undefined]
  architecture: [x86_64]
  fuzzing_engine: [libfuzzer]
