package kops_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
)

const laterMark = "kubepool-later=1"

// addTags edits an object as another version of the provider would.
func (w workspace) addTags(item core.Item, tags ...string) {
	w.t.Helper()
	routes := map[core.Kind][2]string{
		instance.KindServer: {"PATCH", "/instance/v1/zones/fr-par-1/servers/"},
		instance.KindIP:     {"PATCH", "/instance/v1/zones/fr-par-1/ips/"},
		block.KindVolume:    {"PATCH", "/block/v1/zones/fr-par-1/volumes/"},
		lb.KindLB:           {"PUT", "/lb/v1/zones/fr-par-1/lbs/"},
		lb.KindIP:           {"PATCH", "/lb/v1/zones/fr-par-1/ips/"},
	}
	body, err := json.Marshal(struct {
		Name string   `json:"name,omitempty"`
		Tags []string `json:"tags"`
	}{item.Name, slices.Concat(item.Tags, tags)})
	w.Must(err)
	w.byHand(routes[item.Kind][0], routes[item.Kind][1]+item.ID, string(body))
}

func TestTheMarksOfALaterVersionSurviveEveryWrite(t *testing.T) {
	w := start(t)
	apply := func(tags string) {
		w.Config(balancer(tags) + volume(tags, unprotected) + group("nodes", tags, `public_ip = "flexible"`, `root_volume_type = "sbs_5k"`)).Apply()
	}
	marked := func() core.Items {
		return slices.DeleteFunc(w.Inventory().Created(), func(item core.Item) bool { return !slices.Contains(item.Tags, clusterTag+"prod") })
	}
	apply(`tags = ["a"]`)
	equal(t, "a server with its volume and address, a balancer with its address, and an etcd volume", len(marked()), 6)
	for _, item := range marked() {
		w.addTags(item, laterMark)
	}
	w.ExpectEmptyPlan()

	// A mark that this version knows, and has no use for, makes it write to the parts as well.
	const leftover = "kubepool-kept=true"
	for _, item := range marked() {
		w.addTags(item, leftover)
	}
	apply(`tags = ["b"]`)
	for _, item := range marked() {
		equal(t, "the later mark on "+string(item.Kind)+" "+item.Name, slices.Contains(item.Tags, laterMark), true)
		equal(t, "the leftover on "+string(item.Kind)+" "+item.Name, slices.Contains(item.Tags, leftover), false)
	}
	w.ExpectEmptyPlan()
	w.destroyAll()
}
