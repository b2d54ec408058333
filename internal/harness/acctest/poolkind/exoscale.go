package poolkind

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

var exoscaleTypes = [3]string{"standard.small", "standard.medium", "standard.large"}

// SKS is an Exoscale SKS node pool.
var SKS = &Kind{
	Name: "sks", Resource: "kubepool_exoscale_sks_nodepool", Noun: "node", Zone: exoscale.Zone, BootFailure: "failed",
	customization: `kubelet_image_gc = { high_threshold = 70 }`,
	breakage:      `kubelet_image_gc = { high_threshold = ` + brokenThreshold + ` }`,
	FourCPUs:      Large, TwoCPUs: Medium,
	required: fmt.Sprintf("cluster_id = %q", exoscale.ClusterID), typeArgument: "instance_type", types: exoscaleTypes,
	newCloud: func(w *acctest.Workspace, k *Kind) Cloud { return exoscaleCloud{w, k, exoscale.ClusterID} },
}

// InstancePool is an Exoscale instance pool.
var InstancePool = &Kind{
	Name: "instance_pool", Resource: "kubepool_exoscale_instance_pool", Noun: "instance", Zone: exoscale.Zone, BootFailure: "failed",
	customization: `user_data = "#cloud-config"`,
	breakage:      `user_data = "` + brokenUserData + `"`,
	FourCPUs:      Large, TwoCPUs: Medium,
	required: fmt.Sprintf("template_id = %q", exoscale.UbuntuTemplateID), typeArgument: "instance_type", types: exoscaleTypes,
	newCloud: func(w *acctest.Workspace, k *Kind) Cloud { return exoscaleCloud{w, k, ""} },
}

type exoscaleCloud struct {
	w    *acctest.Workspace
	kind *Kind
	// clusterID is empty for an instance pool.
	clusterID string
}

func (c exoscaleCloud) Members() Members {
	var members Members
	for _, instance := range c.w.Exoscale.Instances("") {
		member := Member{ID: instance.ID, GroupID: instance.PoolID, Machine: c.kind.machineOf(instance.Type), State: Starting}
		member.Customized = instance.Spec.UserData != "" || instance.Spec.KubeletImageGC != nil
		switch instance.State {
		case exoscale.StateRunning:
			member.State = Ready
		case exoscale.StateError:
			member.State = Failed
		case "destroying":
			member.State = Leaving
		}
		members = append(members, member)
	}
	return members
}

func (c exoscaleCloud) Groups() []Group {
	var groups []Group
	for _, pool := range c.w.Exoscale.Pools() {
		bounds := Bounds{Min: pool.Size, Max: pool.Size}
		groups = append(groups, Group{ID: pool.ID, Machine: c.kind.machineOf(pool.Type), Size: pool.Size, Bounds: bounds})
	}
	return groups
}

func (c exoscaleCloud) Marks() []string {
	items := c.w.Inventory()
	return marksIn(append(items.OfKind(exoscale.KindNodepool), items.OfKind(exoscale.KindInstancePool)...))
}

func (c exoscaleCloud) HasLabel(key, value string) bool {
	return c.w.Exoscale.Pools()[0].Labels[key] == value
}

func (c exoscaleCloud) ForcedRemovals() []string {
	var forced []string
	for _, removal := range c.w.Exoscale.Removals() {
		if removal.Reason != exoscale.Evicted && removal.Reason != exoscale.ScaledDown {
			forced = append(forced, fmt.Sprintf("%s was not evicted by name (%s)", removal.InstanceName, removal.Reason))
		}
	}
	return forced
}

func (exoscaleCloud) Resizes(call core.Call) bool {
	return strings.Contains(call.Path, ":") || strings.Contains(call.Body, `"size"`)
}

// PublishedBounds reads the flag that is meant for cluster-autoscaler. An empty pool has none.
func (exoscaleCloud) PublishedBounds(state acctest.Values) Bounds {
	var bounds Bounds
	_, err := fmt.Sscanf(state.Get("autoscaler_nodes_flag")+"\n", "%d:%d:"+DefaultName+"\n", &bounds.Min, &bounds.Max)
	if err != nil {
		return Bounds{}
	}
	bounds.Autoscaling = state.Bool("autoscaling")
	return bounds
}

func (c exoscaleCloud) AddUnmanaged(name string, size int) string {
	spec := exoscale.PoolSpec{Spec: exoscale.Spec{Name: name}, ClusterID: c.clusterID, Type: c.kind.Type(Small), Size: size}
	pool, err := c.w.Exoscale.AddPool(spec)
	c.w.Must(err)
	return strings.TrimPrefix(c.clusterID+"/"+pool.ID+"@"+c.kind.Zone, "/")
}

func (c exoscaleCloud) Grow(count int) { c.Resize(c.Groups()[0].Size + count) }

func (c exoscaleCloud) Resize(size int) { c.w.Must(c.w.Exoscale.Resize(c.Groups()[0].ID, size)) }

func (c exoscaleCloud) SetBoot(machine Machine, outcome Boot, after int) {
	rule := exoscale.BootRule{Type: c.kind.Type(machine), Skip: after, Fail: outcome == Fails, Stall: outcome == Stalls}
	c.w.Must(c.w.Exoscale.SetBootRule(rule))
}

func (c exoscaleCloud) SetReady(id string, ready bool) {
	state := "starting"
	if ready {
		state = exoscale.StateRunning
	}
	_ = c.w.Exoscale.SetInstanceState(id, state) // The instance may have gone meanwhile.
}

func (c exoscaleCloud) SetQuota(limit int) { c.w.SetQuota(exoscale.QuotaInstances, limit) }

func (c exoscaleCloud) RefuseRemovals(after int) {
	c.w.AddFault(core.Fault{Path: "*:evict", Skip: after, Status: http.StatusForbidden})
}
