#!/usr/bin/env bash
# Builds the machines of a kops cluster and tears them down, with the real terraform and a simulated cloud.
# shellcheck source=scripts/demo-lib.sh
. "$(dirname "$0")/demo-lib.sh"

# field NAME prints that field of the first line of JSON.
field() { sed -n "1s/.*\"$1\":\"\\([^\"]*\\)\".*/\\1/p"; }

expect_running() {
  local running
  running=$(inventory | grep -c '"kind":"instance_server".*"state":"running"' || true)
  [ "$running" -eq "$1" ] || fail "$running servers run, not $1"
  echo "   $running servers run."
}

# calls prints one line of JSON for each API request since the log was last cleared.
calls() {
  sim log | tr -d ' \n' | awk '{ gsub(/[{]"seq"/, "\n&"); print }' | grep '"seq"'
}

# comes_next WHAT PATTERN prints the first write that matches, which must follow the one before.
comes_next() {
  local call seq
  call=$(grep -E -m1 "$2" <<<"$writes") || fail "the teardown has no step: $1"
  seq=$(sed 's/^{"seq":\([0-9]*\).*/\1/' <<<"$call")
  [ "$seq" -gt "$last_seq" ] || fail "this step came too early: $1"
  last_seq=$seq
  printf '   request %3d  %-26s %-6s %s\n' "$seq" "$1" "$(field method <<<"$call")" "$(field path <<<"$call" | sed -E 's/(-[0-9a-f]{4}){3}-[0-9a-f]{12}//')"
}

start_demo demo-kops

step "Apply an API load balancer, a key, 6 etcd volumes, 3 control-plane groups and 4 workers."
tf apply -auto-approve
show '^Apply complete|^api_address|^control_plane_addresses'
expect_running 7

step "Plan again. A refresh reads lists, not each server."
sim log -X DELETE >/dev/null
tf plan -detailed-exitcode
show '^No changes'
echo "   It took $(calls | grep -c .) requests."

step "Someone stops a worker. The next apply starts it."
sim "servers/$(inventory | grep '"kind":"instance_server".*"name":"nodes-' | field id)" -X PATCH -d '{"state": "stopped"}' >/dev/null
expect_running 6
tf apply -auto-approve
show '^Apply complete'
expect_running 7

objects=$(inventory)
server=$(grep '"kind":"instance_server".*"name":"control-plane-1-' <<<"$objects")
server_id=$(field id <<<"$server")
volume_id=$(grep "\"kind\":\"block_volume\".*\"parent\":\"$server_id\"" <<<"$objects" | field id)
address=$(grep "\"kind\":\"instance_ip\".*\"parent\":\"$server_id\"" <<<"$objects")

step "Destroy it all. This is the teardown of $(field name <<<"$server"); each step waits for the one before."
sim log -X DELETE >/dev/null
tf destroy -auto-approve
writes=$(calls | grep '"write":' | grep '"applied":true')
last_seq=0
comes_next "out of the load balancer" "\"DELETE\".*/backends/[^\"]*/servers\".*$(field name <<<"$address")[\\]\""
comes_next "power off" "/servers/$server_id/action.*poweroff"
comes_next "delete the server" "\"DELETE\".*/servers/$server_id\""
comes_next "delete its root volume" "\"DELETE\".*/volumes/$volume_id\""
comes_next "release its address" "\"DELETE\".*/ips/$(field id <<<"$address")\""
show '^Destroy complete'
expect_empty_cloud
