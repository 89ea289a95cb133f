name: crs
on:
  pull_request:
  push: {branches: [main]}
permissions: {contents: read, security-events: write}

jobs:
  search:
    runs-on: [self-hosted, crs]
    steps:
      - uses: actions/checkout@v4
        with: {path: source, fetch-depth: 0, persist-credentials: false}
      - run: rm -rf results kept && crs doctor
      - uses: actions/cache/restore@v4
        with: {path: kept, key: "crs-${{ github.sha }}", restore-keys: crs-}

      - name: Search the main branch
        if: github.event_name == 'push'
        run: |
          options=()
          if [ -d kept/corpus ]; then options+=(--input seed=kept/corpus); fi
          crs run source --out results --time 1800 "${options[@]}"
          rm -rf kept && mkdir -p kept/baseline kept/corpus
          cp results/TRIAGE.json kept/baseline/
          if [ -d results/bugs ]; then cp -r results/bugs kept/baseline/; fi
          crs artifacts results --type corpus --json | jq -r '.[].id' | while read -r id; do
            cp -r --no-preserve=mode "$(crs show results "$id" --json | jq -r .path)"/. kept/corpus/
          done
      - if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with: {path: kept, key: "crs-${{ github.sha }}"}

      - name: Search the change
        if: github.event_name == 'pull_request'
        run: |
          git -C source diff HEAD^1 HEAD > change.diff
          options=(--input diff=change.diff --fail-on medium)
          if [ -d kept ]; then options+=(--input baseline=kept/baseline --input seed=kept/corpus); fi
          crs run source --out results --pipeline scan --time 300 "${options[@]}"

      - if: always() && hashFiles('results/findings.sarif') != ''
        uses: github/codeql-action/upload-sarif@v3
        with: {sarif_file: results/findings.sarif, checkout_path: source, category: crs}
      - if: always() && hashFiles('results/TRIAGE.md') != ''
        run: head -c 1000000 results/TRIAGE.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: crs-results, path: results}
