#!/usr/bin/env bash
# Shows the fewest ready pods of each workload of a typical cluster through a good rollout and a bad one,
# with the real terraform, a real Kubernetes control plane and a simulated cloud.
# shellcheck source=scripts/demo-lib.sh
. "$(dirname "$0")/demo-lib.sh"

# The script starts its own control plane, so that it never uses the cluster in the user's KUBECONFIG.
if [ "${1:-}" != --beside-cluster ]; then
  echo "Starting etcd, kube-apiserver, the scheduler and the controller manager on loopback."
  exec "$root/bin/with-cluster" "$0" --beside-cluster
fi

# start_workloads leaves a program running that sees every change to a pod, so that no dip is too short to count.
start_workloads() {
  mkfifo "$scratch/questions" "$scratch/answers"
  "$root/bin/reference-pods" <"$scratch/questions" >"$scratch/answers" &
  exec 4>"$scratch/questions" 5<"$scratch/answers"
  print_answer
}

# ask COMMAND prints that program's answer. internal/harness/reference-pods lists the commands.
ask() {
  echo "$1" >&4
  print_answer
}

print_answer() {
  local line
  while IFS= read -r line <&5; do
    [ "$line" != . ] || return 0
    echo "   $line"
  done
  fail "the program that watches the pods has ended"
}

# expect_none COMMAND SENTENCE prints the sentence if the command finds no fault, and fails otherwise.
expect_none() {
  local faults
  faults=$(ask "$1")
  [ -z "$faults" ] || fail $'\n'"$faults"
  echo "   $2"
}

expect_no_killed_pods() {
  local report
  report=$(sim kubernetes | tr -d ' \n')
  grep -qE '"killed_pods":(null|\[\])' <<<"$report" || fail "a machine was removed with pods on it: $report"
}

start_demo demo-pods 100 --kubeconfig "$KUBECONFIG"
sim kubernetes/settings -X PATCH -d '{"pod_start_time": "500ms"}' >/dev/null

step "Create a pool of 6 nodes, and run a typical cluster's workloads on it."
tf apply -auto-approve
show '^Apply complete'
start_workloads

step "Change the node type. A workload's floor is the fewest ready pods that it should ever have meanwhile."
export TF_VAR_node_type=PRO2-XS
tf apply -auto-approve
show '^Apply complete'
ask settle
ask report
expect_none pace "No workload went below its floor."
ask mark

step "Change to a type whose nodes are Ready, but on which the pods crash. The rollout stops itself."
sim kubernetes/boot-rules -d '{"node_type": "GP1-XS"}' >/dev/null
tf_refused apply -auto-approve -var node_type=GP1-XS -var ready_timeout=10s
show '^Error: .*Pods did not come back'
sed -n '/^They were not ready/,$s/^./   &/p' "$scratch/output"
grep -q CrashLoopBackOff "$scratch/output" || fail "the error does not give the pod's reason"
expect_none one-pod "No workload lost more than one pod."

step "Go back, by applying the last good configuration. The table covers both applies."
tf apply -auto-approve
show '^Apply complete'
ask settle
ask report
expect_none one-pod "No workload lost more than one pod on the way back either."
tf plan -detailed-exitcode
echo "   Every workload is back as it was, and the plan is empty."
expect_no_killed_pods

step "Destroy it."
tf destroy -auto-approve
show '^Destroy complete'
expect_empty_cloud
