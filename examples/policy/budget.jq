# Prints what all pools cost at their ceilings, and fails when that is over $budget or cannot be known.
[ .resource_changes[]?
  | select(.mode == "managed" and (.type | startswith("kubepool_")) and .change.after != null)
  | select((.change.after | has("cost")) or .change.after_unknown.cost != null)
  | { address, cost: .change.after.cost }
  | if .cost.max_monthly == null then error("\(.address) has no known cost")
    elif .cost.currency != "EUR" then error("\(.address) is not priced in euros")
    else .cost.max_monthly end
]
| (add // 0)
| if . > $budget then error("the pools may cost \(.) EUR a month, over \($budget)") else . end
