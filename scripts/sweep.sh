#!/usr/bin/env bash
# Runs the whole fault sweep and adds up the line that each scenario prints.
set -euo pipefail
cd "$(dirname "$0")/.."

KUBEPOOL_SWEEP=all go test -count 1 -timeout 4h -v -run '^TestSweep' "$@" ./internal/acceptance/... | awk '
  /^ *(=== |--- PASS|PASS$|testing: warning)/ || /in the clean run this write was/ || /no tests to run/ { next }
  { print; fflush() }
  /^sweep: / {
    scenarios++
    for (i = 3; i <= NF; i++) { split($i, pair, "="); sum[pair[1]] += (pair[2] == "true") ? 1 : pair[2] }
  }
  END {
    printf "%d scenarios, %d writes, %d spoiled runs: %d absorbed, %d stopped at the import message, %d scenarios failed\n",
      scenarios, sum["writes"], sum["runs"], sum["absorbed"], sum["import_stops"], sum["failed"]
  }'
