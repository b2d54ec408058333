#!/usr/bin/env bash
# Shows the ready pods of a Deployment through a good rollout and a bad one,
# with the real terraform, a real Kubernetes control plane and a simulated cloud.
# shellcheck source=scripts/demo-lib.sh
. "$(dirname "$0")/demo-lib.sh"

# The script starts its own control plane, so that it never uses the cluster in the user's KUBECONFIG.
if [ "${1:-}" != --beside-cluster ]; then
  echo "Starting etcd, kube-apiserver, the scheduler and the controller manager on loopback."
  exec "$root/bin/with-cluster" "$0" --beside-cluster
fi

curl_cluster=(curl --noproxy '*' -fsS --cacert "$CLUSTER_CA_FILE" -H "Authorization: Bearer $CLUSTER_TOKEN")
charted=''

# watch_pods records every change to a pod, so that no dip is too short to be seen.
watch_pods() {
  : >"$scratch/events"
  "${curl_cluster[@]}" -N "$CLUSTER_URL/api/v1/namespaces/default/pods?watch=true" >>"$scratch/events" &
  watcher=$!
  events=0
}

# count_pods sets ready, and lowest to the least that it has been since the last call. A terminating pod is not ready.
count_pods() {
  kill -0 "$watcher" 2>/dev/null || fail "the watch of the pods has ended"
  local whole_lines
  whole_lines=$(wc -l <"$scratch/events")
  read -r ready lowest < <(awk -v from="$events" -v to="$whole_lines" '
    NR > to + 0 { exit }
    {
      match($0, /"name":"[^"]*"/)
      pod = substr($0, RSTART, RLENGTH)
      is_ready = ($0 ~ /"type":"Ready",[^}]*"status":"True"/ && $0 !~ /"deletionTimestamp"|"type":"DELETED"/)
      ready += is_ready - was_ready[pod]
      was_ready[pod] = is_ready
      if (NR <= from + 0 || ready < lowest) lowest = ready
    }
    END { print ready + 0, lowest + 0 }' "$scratch/events")
  events=$whole_lines
}

await_all_pods() {
  local deadline=$((SECONDS + 120))
  until count_pods && [ "$ready" -eq 16 ]; do
    [ "$SECONDS" -lt "$deadline" ] || fail "$ready pods are ready, not 16"
    sleep 0.1
  done
}

# draw COUNT prints a line of the chart, unless it would repeat the last one.
draw() {
  [ "$1" != "$drawn" ] || return 0
  drawn=$1
  printf '   %3d s  ready pods %2d  %s%s\n' $((SECONDS - began)) "$1" \
    "$(printf "%$1s" '' | tr ' ' '#')" "$(printf "%$((16 - $1))s" '' | tr ' ' '.')"
}

# chart FLOOR COMMAND... draws the ready pods while the command runs, and fails if they were ever fewer than FLOOR.
chart() {
  local floor=$1 fewest=16 running=true
  began=$SECONDS drawn=''
  # A process group of its own lets stop_command reach terraform and the provider.
  set -m
  TMPDIR=$scratch "${@:2}" </dev/null &
  charted=$!
  set +m
  while "$running"; do
    kill -0 "$charted" 2>/dev/null || running=false
    sleep 0.2
    count_pods
    draw "$lowest"
    draw "$ready"
    [ "$lowest" -ge "$fewest" ] || fewest=$lowest
  done
  wait "$charted"
  charted=''
  [ "$fewest" -ge "$floor" ] || fail "only $fewest pods were ready at one point, and $floor were promised"
  echo "   At least $fewest of the 16 pods were ready throughout."
}

# stop_command ends the command of a chart that was cut short. Its cloud is about to go, so there is nothing to stop gracefully.
stop_command() {
  [ -z "$charted" ] || kill -KILL -- "-$charted" 2>/dev/null || true
}

expect_no_killed_pods() {
  local report
  report=$(sim kubernetes | tr -d ' \n')
  grep -qE '"killed_pods":(null|\[\])' <<<"$report" || fail "a machine was removed with pods on it: $report"
}

start_demo demo-pods 100 --kubeconfig "$KUBECONFIG"
trap 'stop_command; stop_demo' EXIT
sim kubernetes/settings -X PATCH -d '{"pod_start_time": "500ms"}' >/dev/null

step "Create a pool of 4 nodes, and fill it with the 16 pods of a Deployment. It has no disruption budget."
tf apply -auto-approve
show '^Apply complete'
watch_pods
"${curl_cluster[@]}" -H 'Content-Type: application/json' -d "@$root/examples/demo-pods/shop.json" \
  "$CLUSTER_URL/apis/apps/v1/namespaces/default/deployments" >/dev/null
await_all_pods
echo "   16 pods are ready."

step "Change the node type. One pod goes first, then one node's 4 pods at a time, each once the last are back."
export TF_VAR_node_type=PRO2-XS
chart 12 tf apply -auto-approve
show '^Apply complete'
[ "$ready" -eq 16 ] || fail "the apply ended with $ready ready pods"

step "Change to a type whose nodes are Ready, but on which the pods crash. The rollout stops itself after one pod."
sim kubernetes/boot-rules -d '{"node_type": "GP1-XS"}' >/dev/null
chart 15 tf_refused apply -auto-approve -var node_type=GP1-XS -var ready_timeout=15s
show '^Error: .*Pods did not come back'
sed -n '/^They were not ready/,$s/^./   &/p' "$scratch/output"
grep -q CrashLoopBackOff "$scratch/output" || fail "the error does not give the pod's reason"

step "Go back, by applying the last good configuration. No other pod is disturbed."
chart 15 tf apply -auto-approve
show '^Apply complete'
await_all_pods
tf plan -detailed-exitcode
echo "   16 pods are ready, and the plan is empty."
expect_no_killed_pods

step "Destroy it."
tf destroy -auto-approve
show '^Destroy complete'
expect_empty_cloud
