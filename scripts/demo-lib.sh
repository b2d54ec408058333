# Shared by the demos: a simulator on loopback, and a scratch copy of an example
# in which the real terraform runs the provider in bin/. Source it, then call start_demo.
# shellcheck shell=bash
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
step_number=0

# start_simulator SPEED [FLAG...] sets scratch, SIM and the provider's environment. All is undone on exit.
start_simulator() {
  scratch=$(mktemp -d)
  trap stop_demo EXIT
  trap 'exit 130' INT TERM

  mkfifo "$scratch/address"
  "$root/bin/kubepool-sim" --listen 127.0.0.1:0 --speed "$1" "${@:2}" >"$scratch/address" &
  exec 3<"$scratch/address"
  read -r _ _ SIM <&3

  # The user's own account must be out of reach.
  for name in ${!SCW_*} ${!EXOSCALE_*} ${!TF_VAR_*} KUBEPOOL_ALLOW_OUTAGE; do unset "$name"; done
  export SCW_API_URL=$SIM SCW_CONFIG_PATH=$scratch/none \
    SCW_SECRET_KEY=5ec2e700-0000-4000-8000-000000000000 SCW_DEFAULT_PROJECT_ID=00000000-0000-4000-8000-000000000001 \
    KUBEPOOL_POLL_INTERVAL=50ms TF_IN_AUTOMATION=1 TF_INPUT=0
}

# start_demo EXAMPLE [SPEED [FLAG...]] starts the simulator and leaves the shell in the copy.
start_demo() {
  start_simulator "${2:-100}" "${@:3}"
  local mirror
  mirror=$scratch/mirror/registry.terraform.io/kubepool/kubepool/0.3.0/$(go env GOOS)_$(go env GOARCH)
  mkdir -p "$mirror" "$scratch/work"
  ln -s "$root/bin/terraform-provider-kubepool" "$mirror/terraform-provider-kubepool_v0.3.0"
  cp "$root/examples/$1"/*.tf "$scratch/work"
  cd "$scratch/work"
  tf init -plugin-dir="$scratch/mirror"
  echo "A simulated cloud is at $SIM, ${2:-100} times faster than the real one. The configuration is examples/$1."
}

stop_demo() {
  for job in $(jobs -p); do kill "$job" 2>/dev/null || true; done
  wait 2>/dev/null || true
  rm -rf "$scratch"
}

step() {
  step_number=$((step_number + 1))
  printf '\n%d. %s\n' "$step_number" "$*"
}

fail() {
  echo "Failed: $*" >&2
  exit 1
}

# tf runs terraform, or $cli, and keeps what it printed for `show`. It prints it only on failure.
tf() {
  "${cli:-terraform}" "$1" -no-color "${@:2}" >"$scratch/output" 2>&1 || { cat "$scratch/output" >&2; fail "${cli:-terraform} $1"; }
}

# tf_refused is tf for a command that must fail.
tf_refused() {
  if terraform "$1" -no-color "${@:2}" >"$scratch/output" 2>&1; then fail "terraform $1 should have been refused"; fi
}

# show prints the lines of the last command that match; there must be one.
show() {
  grep -E "$1" "$scratch/output" | sed 's/^ */   /' || { cat "$scratch/output" >&2; fail "terraform printed nothing like: $1"; }
}

# sim PATH [curl arguments] calls a control route of the simulator.
sim() {
  curl --noproxy '*' -fsS "${@:2}" "$SIM/_sim/$1"
}

# inventory prints one line of JSON for each object that the simulator did not start with.
inventory() {
  sim inventory | tr -d ' \n' | tr '{' '\n' | { grep '"starting":false' || true; }
}

expect_empty_cloud() {
  local left
  left=$(inventory)
  [ -z "$left" ] || fail "the cloud still holds: $left"
  echo "   The cloud's inventory holds nothing of ours."
}
