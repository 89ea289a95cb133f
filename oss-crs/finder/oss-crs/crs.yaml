# Searches one harness, and submits crashing inputs, seeds and bug candidates.
name: crs-finder
version: "1.0.0"
type: [bug-finding]

prepare_phase:
  hcl: ../images/bake.hcl

target_build_phase:
  - name: crs-build
    dockerfile: ../images/builder.Dockerfile
    outputs: [build, project]

crs_run_phase:
  finder:
    dockerfile: ../images/runner.Dockerfile
    additional_env:
      CRS_ROLE: finder

supported_target:
  mode: [full, delta]
  language: [c, c++]
  sanitizer: [address, undefined]
  architecture: [x86_64]
  fuzzing_engine: [libfuzzer]
