# Patches the bugs that crashing inputs show, and submits the patches that pass the ladder.
name: crs-fixer
version: "1.0.0"
type: [bug-fixing]

prepare_phase:
  hcl: ../images/bake.hcl

target_build_phase:
  - name: crs-build
    dockerfile: ../images/builder.Dockerfile
    outputs: [build, project]

crs_run_phase:
  fixer:
    dockerfile: ../images/runner.Dockerfile
    additional_env:
      CRS_ROLE: fixer

supported_target:
  mode: [full, delta]
  language: [c, c++]
  sanitizer: [address, undefined]
  architecture: [x86_64]
  fuzzing_engine: [libfuzzer]
