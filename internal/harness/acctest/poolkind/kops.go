package poolkind

import (
	"fmt"
	"net/http"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

// Kops is a kops instance group.
var Kops = &Kind{
	Name: "kops", Resource: "kubepool_kops_instance_group", Noun: "server", Zone: "fr-par-1", BootFailure: "went back to stopped",
	customization: `user_data = "#cloud-config"`,
	breakage:      `user_data = "` + brokenUserData + `"`,
	FourCPUs:      Medium, TwoCPUs: Small,
	required: "cluster_name = \"prod\"\nimage = \"ubuntu_noble\"", typeArgument: "node_type", types: scalewayTypes,
	newCloud: func(w *acctest.Workspace, k *Kind) Cloud { return kopsCloud{w, k} },
}

type kopsCloud struct {
	w    *acctest.Workspace
	kind *Kind
}

func (c kopsCloud) Members() Members {
	var members Members
	for _, server := range c.w.Instance.Servers() {
		members = append(members, Member{
			ID: server.ID, Machine: c.kind.machineOf(server.Type), State: stateOfServer(server),
			Customized: server.UserData["cloud-init"] == "#cloud-config",
		})
	}
	return members
}

// stateOfServer counts a stopped server as Failed, though one is also stopped briefly while it is made or deleted.
func stateOfServer(server instance.Server) State {
	switch server.State {
	case instance.Running:
		return Ready
	case instance.Starting:
		return Starting
	case instance.Stopping:
		return Leaving
	default:
		return Failed
	}
}

func (kopsCloud) Groups() []Group { return nil }

func (c kopsCloud) Marks() []string { return marksIn(c.w.Inventory().OfKind(instance.KindServer)) }

func (c kopsCloud) HasLabel(key, value string) bool {
	return len(c.w.Instance.Servers("noprefix="+key+"="+value)) == len(c.Members())
}

// ForcedRemovals is always empty, because the API has no way to remove a server but by its ID.
func (kopsCloud) ForcedRemovals() []string { return nil }

func (kopsCloud) Resizes(call core.Call) bool {
	return call.Matches(http.MethodPost, "*/servers") || call.Matches(http.MethodPost, "*/action") || call.Method == http.MethodDelete
}

func (kopsCloud) PublishedBounds(state acctest.Values) Bounds {
	if state.Bool("autoscaling") {
		return Bounds{Autoscaling: true, Min: state.Int("min_size"), Max: state.Int("max_size")}
	}
	return Bounds{Min: state.Int("target_size"), Max: state.Int("target_size")}
}

func (c kopsCloud) AddUnmanaged(name string, size int) string {
	for range size {
		c.addServer(name, c.kind.Type(Small))
	}
	return c.kind.Zone + "/prod/" + name
}

func (c kopsCloud) addServer(group, serverType string) {
	_, err := c.w.Instance.AddServer(instance.ServerSpec{
		Name: fmt.Sprintf("%s-%d", group, len(c.Members())), Type: serverType,
		Tags: []string{"noprefix=kops.k8s.io/cluster=prod", "noprefix=kops.k8s.io/instance-group=" + group},
	})
	c.w.Must(err)
}

// Grow copies the type of the oldest server, since the cloud holds no template for the group.
func (c kopsCloud) Grow(count int) {
	machine := Small
	members := c.Members()
	if len(members) > 0 {
		machine = members[0].Machine
	}
	for range count {
		c.addServer(DefaultName, c.kind.Type(machine))
	}
}

func (c kopsCloud) Resize(size int) {
	members := c.Members()
	c.Grow(size - len(members))
	for _, member := range members[min(size, len(members)):] {
		c.w.Must(c.w.Instance.DeleteServer(member.ID))
	}
}

func (c kopsCloud) SetBoot(machine Machine, outcome Boot, after int) {
	c.w.Instance.SetBootRule(instance.BootRule{Type: c.kind.Type(machine), Skip: after, Fail: outcome == Fails, Stall: outcome == Stalls})
}

// SetReady ignores errors, because the server may have gone meanwhile.
func (c kopsCloud) SetReady(id string, ready bool) {
	if ready {
		_ = c.w.Instance.SetState(id, instance.Running)
		return
	}
	_ = c.w.Instance.SetState(id, instance.Starting)
	_ = c.w.Instance.Stall(id)
}

func (c kopsCloud) SetQuota(limit int) { c.w.SetQuota(core.QuotaServers, limit) }

func (c kopsCloud) RefuseRemovals(after int) {
	for _, action := range []string{"poweroff", "terminate"} {
		c.w.AddFault(core.Fault{Path: "*/action", Contains: action, Skip: after, Status: http.StatusForbidden})
	}
}
