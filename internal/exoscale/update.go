package exoscale

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	v3 "github.com/exoscale/egoscale/v3"
)

// resettable holds the fields of definition that an instance pool's reset call takes. Node pools have no such call.
var resettable = []v3.ResetInstancePoolFieldField{
	v3.ResetInstancePoolFieldFieldAntiAffinityGroups, v3.ResetInstancePoolFieldFieldDeployTarget,
	v3.ResetInstancePoolFieldFieldDescription, v3.ResetInstancePoolFieldFieldElasticIPS, v3.ResetInstancePoolFieldFieldIpv6Enabled,
	v3.ResetInstancePoolFieldFieldLabels, v3.ResetInstancePoolFieldFieldPrivateNetworks, v3.ResetInstancePoolFieldFieldSecurityGroups,
	v3.ResetInstancePoolFieldFieldSSHKey, v3.ResetInstancePoolFieldFieldUserData,
}

// emptyValue is what empties a field in an update, by the API's description. Nil is sent as null.
func emptyValue(field string) json.RawMessage {
	switch field {
	case "description":
		return json.RawMessage(`""`)
	case "security-groups", "anti-affinity-groups", "private-networks", "elastic-ips", "ssh-keys":
		return json.RawMessage(`[]`)
	case "labels", "taints":
		return json.RawMessage(`{}`)
	case "min-available":
		return json.RawMessage(`0`)
	case "ipv6-enabled":
		return json.RawMessage(`false`)
	}
	return nil
}

// nextUpdate returns the next request on the way to a definition, and the fields that it tries to empty.
// changes must not be empty, and ignored holds the fields that an earlier request failed to empty.
//
// A field is first sent its empty value. If the API ignores that, it gets the reset call, or null where
// there is none. User data may not be empty in an update, so it is always reset. Resets come last,
// because the labels must record the old machine before any part of it changes.
func nextUpdate(want definition, changes fields, ignored map[string]bool, nodepool bool) (next *request, emptied []string) {
	body := want.attachments()
	var resets []string
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		canReset := !nodepool && slices.Contains(resettable, v3.ResetInstancePoolFieldField(name))
		switch {
		case changes[name] != nil:
			body[name] = changes[name]
		case canReset && (ignored[name] || name == "user-data"):
			resets = append(resets, name)
		case ignored[name]:
			body[name] = nil
		default:
			body[name] = emptyValue(name)
			emptied = append(emptied, name)
		}
	}
	if len(resets) == len(changes) {
		return &request{http.MethodDelete, "/" + resets[0], nil}, nil
	}
	return &request{http.MethodPut, "", body}, emptied
}
