package kopscluster

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"
	iam "github.com/scaleway/scaleway-sdk-go/api/iam/v1alpha1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/status"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

type model struct {
	kopsglue.Place
	Groups       []group    `tfsdk:"instance_groups"`
	Ungrouped    []server   `tfsdk:"ungrouped_servers"`
	Volumes      []volume   `tfsdk:"volumes"`
	Balancers    []balancer `tfsdk:"load_balancers"`
	Keys         []key      `tfsdk:"ssh_keys"`
	APIAddresses []string   `tfsdk:"api_addresses"`
	Orphans      []orphan   `tfsdk:"orphans"`
}

type group struct {
	Name          string       `tfsdk:"name"`
	Role          types.String `tfsdk:"role"`
	Servers       []server     `tfsdk:"servers"`
	RolloutStatus types.Object `tfsdk:"rollout_status"`
}

type object struct {
	ID      string       `tfsdk:"id"`
	Name    string       `tfsdk:"name"`
	OwnerID types.String `tfsdk:"owner_id"`
}

type server struct {
	object
	ProviderID  string       `tfsdk:"provider_id"`
	NodeType    string       `tfsdk:"node_type"`
	State       string       `tfsdk:"state"`
	Role        string       `tfsdk:"role"`
	PublicIP    types.String `tfsdk:"public_ip"`
	PrivateIP   types.String `tfsdk:"private_ip"`
	NeedsUpdate bool         `tfsdk:"needs_update"`
	LegacyTags  bool         `tfsdk:"legacy_tags"`
}

type volume struct {
	object
	API      string       `tfsdk:"api"`
	Type     string       `tfsdk:"type"`
	Size     int64        `tfsdk:"size"`
	State    string       `tfsdk:"state"`
	ServerID types.String `tfsdk:"server_id"`
	Group    types.String `tfsdk:"instance_group"`
	Etcd     types.String `tfsdk:"etcd_cluster"`
}

type balancer struct {
	object
	Type             string       `tfsdk:"type"`
	Status           string       `tfsdk:"status"`
	Address          types.String `tfsdk:"ip_address"`
	BackendAddresses []string     `tfsdk:"backend_addresses"`
}

type key struct {
	ID        string `tfsdk:"id"`
	Name      string `tfsdk:"name"`
	PublicKey string `tfsdk:"public_key"`
}

type orphan struct {
	object
	Kind string       `tfsdk:"kind"`
	Etcd types.String `tfsdk:"etcd_cluster"`
}

// convert never gives nil, which would be null in state.
func convert[From, To any](items []From, one func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = one(item)
	}
	return out
}

func objectOf(ref kops.Ref, name string, tags []string) object {
	return object{ID: ref.String(), Name: name, OwnerID: values.String(ownership.FromTags(tags).Owner)}
}

func serverOf(s *instance.Server, privateIP string) server {
	return server{
		object:     objectOf(kops.Ref{Zone: s.Zone, ID: s.ID}, s.Name, s.Tags),
		ProviderID: providerid.ScalewayInstance(string(s.Zone), s.ID).String(), NodeType: s.CommercialType, State: string(s.State),
		Role: string(kops.RoleOf(s)), PublicIP: values.String(kops.PublicAddress(s)), PrivateIP: values.String(privateIP),
		NeedsUpdate: slices.Contains(s.Tags, kops.NeedsUpdateTag), LegacyTags: kops.IsLegacy(s.Tags),
	}
}

func (m *model) setServers(byGroup map[string][]server, progress map[string]*scaling.Progress) {
	m.Ungrouped = append([]server{}, byGroup[""]...)
	delete(byGroup, "")
	m.Groups = convert(slices.Sorted(maps.Keys(byGroup)), func(name string) group {
		g := group{Name: name, Servers: byGroup[name], RolloutStatus: status.Value(progress[name])}
		if role := g.Servers[0].Role; !slices.ContainsFunc(g.Servers, func(s server) bool { return s.Role != role }) {
			g.Role = types.StringValue(role)
		}
		return g
	})
}

func volumeOf(v *kops.Volume) volume {
	tagged := kops.ParseTags(v.Tags)
	out := volume{
		object: objectOf(v.Ref, v.Name, v.Tags), API: string(v.API), Type: v.Type, Size: v.Bytes, State: v.State,
		Group: values.String(tagged.Group), Etcd: values.String(tagged.Etcd),
	}
	if v.ServerID != "" {
		out.ServerID = types.StringValue(kops.Ref{Zone: v.Zone, ID: v.ServerID}.String())
	}
	return out
}

func balancerOf(b *lb.LB, backends []*lb.Backend) balancer {
	return balancer{
		object: objectOf(kops.BalancerRef(b), b.Name, b.Tags), Type: scaleway.InstanceType(b.Type), Status: string(b.Status),
		Address: values.String(kops.BalancerIP(b).IPAddress), BackendAddresses: kops.PoolOf(backends),
	}
}

func keyOf(k *iam.SSHKey) key { return key{ID: k.ID, Name: k.Name, PublicKey: k.PublicKey} }

func orphanOf(o kops.Orphan) orphan {
	return orphan{object: objectOf(o.Ref, o.Name, o.Tags), Kind: o.Kind, Etcd: values.String(kops.ParseTags(o.Tags).Etcd)}
}
