#!/usr/bin/env bash
# Takes one Kapsule pool through its life, with the real terraform and a simulated cloud.
# shellcheck source=scripts/demo-lib.sh
. "$(dirname "$0")/demo-lib.sh"

# count_nodes sets ready and total.
count_nodes() {
  local nodes
  nodes=$(inventory)
  total=$(grep -c '"kind":"kapsule_node"' <<<"$nodes" || true)
  ready=$(grep -c '"kind":"kapsule_node".*"state":"ready"' <<<"$nodes" || true)
}

expect_nodes() {
  count_nodes
  [ "$ready/$total" = "$1/$1" ] || fail "$ready of $total nodes are ready, not $1"
  echo "   The cloud has $ready ready nodes."
}

start_demo demo
# This demo has no Kubernetes, so the provider cannot check pods and would refuse the rollout.
export KUBEPOOL_ALLOW_OUTAGE=workers

step "Plan a pool of 3 to 10 nodes. The plan shows its cost at both bounds, in euros."
tf plan -out=plan
show 'node_hourly|(min|max)_monthly'

step "Apply it."
tf apply plan
show '^Apply complete'
expect_nodes 3

step "The autoscaler grows the pool to 6."
sim kapsule/pools/workers/autoscale -d '{"size": 6}' >/dev/null
expect_nodes 6

step "Plan again. The count is the autoscaler's, so there is nothing to do."
tf plan -detailed-exitcode
show '^No changes'

step "Raise the floor to 8. One apply gets there."
export TF_VAR_min_size=8
tf apply -auto-approve
show '^Warning|^Apply complete'
expect_nodes 8

step "Ask for a ceiling of 100. The monthly budget stops the plan."
tf_refused plan -var max_size=100
show '^Error: .*The plan is over'
tr '\n' ' ' <"$scratch/output" | grep -oE 'At its largest[^:]*monthly_budget is [0-9]+\.' | sed 's/^/   /'

step "Change the node type while the pool serves. New nodes come first, then old ones drain."
tf plan -var node_type=DEV1-L -out=plan
show '^Warning: .* replaced'
tf apply plan &
apply=$!
last='' fewest=8
while kill -0 "$apply" 2>/dev/null; do
  count_nodes
  [ "$ready" -ge "$fewest" ] || fewest=$ready
  if [ "$ready/$total" != "$last" ]; then
    last=$ready/$total
    printf '   %s  ready %2d  total %2d  %s%s\n' "$(date +%T)" "$ready" "$total" \
      "$(printf "%${ready}s" '' | tr ' ' '#')" "$(printf "%$((total - ready))s" '' | tr ' ' '.')"
  fi
  sleep 0.05
done
wait "$apply"
show '^Apply complete'
[ "$fewest" -eq 8 ] || fail "only $fewest nodes were ready at one point"
expect_nodes 8

step "Destroy it."
tf destroy -auto-approve -var node_type=DEV1-L
show '^Destroy complete'
expect_empty_cloud
