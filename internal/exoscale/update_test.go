package exoscale

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestEachFieldIsEmptiedInAWayThatTheAPIAllows(t *testing.T) {
	labels := json.RawMessage(`{"a":"b"}`)
	for name, c := range map[string]struct {
		changes           fields
		ignored, nodepool bool
		want              string
	}{
		"user data is reset":          {changes: fields{"user-data": nil}, want: "DELETE /user-data null"},
		"labels go before a reset":    {changes: fields{"user-data": nil, "labels": labels}, want: `PUT {"labels":{"a":"b"}}`},
		"labels are never null":       {changes: fields{"labels": nil}, want: `PUT {"labels":{}}`},
		"a list is sent empty":        {changes: fields{"elastic-ips": nil}, want: `PUT {"elastic-ips":[]}`},
		"and then reset":              {changes: fields{"elastic-ips": nil}, ignored: true, want: "DELETE /elastic-ips null"},
		"ssh-keys has no reset":       {changes: fields{"ssh-keys": nil}, ignored: true, want: `PUT {"ssh-keys":null}`},
		"min-available has no reset":  {changes: fields{"min-available": nil}, ignored: true, want: `PUT {"min-available":null}`},
		"node pools have no reset":    {changes: fields{"taints": nil}, ignored: true, nodepool: true, want: `PUT {"taints":null}`},
		"a reference is sent as null": {changes: fields{"deploy-target": nil}, want: `PUT {"deploy-target":null}`},
	} {
		ignored := map[string]bool{}
		for field := range c.changes {
			ignored[field] = c.ignored
		}
		next, _ := nextUpdate(definition{}, c.changes, ignored, c.nodepool)
		body, err := json.Marshal(next.body)
		got := strings.Join(strings.Fields(next.method+" "+next.path+" "+string(body)), " ")
		if got != c.want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}
