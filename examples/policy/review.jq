# `change` keeps its value in a plan that moves no node, so first ask whether this plan does.
def moves_nodes:
  .before.change != .after.change or .before.revision != .after.revision
  or .before.current_size > ((if .after.autoscaling then .after.max_size else .after.size end) // infinite);

if .errored then error("the plan failed") else . end
| [ .resource_changes[]?
  | select(.mode == "managed" and (.type | test("^kubepool_.*(pool|instance_group)$")) and .change.actions != ["no-op"])
  | .address as $pool | .change
  | if .actions | index("delete") then "\($pool) is destroyed"
    elif .after.change == null and .after_unknown.change == true then "the effect on \($pool) is not known yet"
    elif moves_nodes and .after.change.replace > 10 then "\($pool) replaces \(.after.change.replace) of its nodes"
    elif moves_nodes and .after.change.remove > 0 then "\($pool) loses \(.after.change.remove) of its nodes"
    elif (.after.fallback_node_types // []) - (.before.fallback_node_types // []) != [] then "\($pool) has new fallback types"
    elif .after.cost == null then "\($pool) has no known cost"
    elif .after.cost.max_monthly - (.before.cost.max_monthly // 0) > 500 then "\($pool) may cost \(.after.cost.max_monthly) \(.after.cost.currency) a month"
    else empty end
]
| if length > 0 then error("needs a review: " + join("; ")) else "no review needed" end
