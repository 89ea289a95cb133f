# Replays and groups the others' crashing inputs, and passes on one for each bug.
name: crs-triage
version: "1.0.0"
type: [bug-finding-triage]

prepare_phase:
  hcl: ../images/bake.hcl

target_build_phase:
  - name: crs-build
    dockerfile: ../images/builder.Dockerfile
    outputs: [build, project]

crs_run_phase:
  triage:
    dockerfile: ../images/runner.Dockerfile
    additional_env:
      CRS_ROLE: triage

supported_target:
  mode: [full, delta]
  language: [c, c++]
  sanitizer: [address, undefined]
  architecture: [x86_64]
  fuzzing_engine: [libfuzzer]
