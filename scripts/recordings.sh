#!/usr/bin/env bash
# Describes the recordings of the real APIs, which it finds by the same rule as replay.Dir.
#
#   report     says whether the tests replay them or skip the replay
#   checksum   prints a value that changes whenever they do
set -euo pipefail
cd "$(dirname "$0")/.."

folder=${KUBEPOOL_RECORDINGS:-../shared/recordings}

case "${1:-}" in
report)
  if [ -n "${KUBEPOOL_RECORDINGS:-}" ] || [ -e "$folder" ]; then
    echo "The replay tests use the API recordings in $folder."
  else
    # On GitHub, this prefix also puts the line on the run's summary page.
    echo "${GITHUB_ACTIONS:+::notice::}SKIPPED: the replay of the API recordings, which are not in the repository." \
      "The simulator was not compared with the real APIs. To replay them, set KUBEPOOL_RECORDINGS to their folder."
  fi
  ;;
checksum)
  if [ -d "$folder" ]; then
    find -L "$folder" -type f -exec cksum {} + | sort | cksum
  else
    echo none
  fi
  ;;
*)
  echo "usage: $0 report|checksum" >&2
  exit 1
  ;;
esac
