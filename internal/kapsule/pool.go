package kapsule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

const (
	// nameLabel is on every node, and holds the resource's name whatever its pool is called.
	nameLabel = ownership.Prefix + "name"
	// retiredTaint steers new pods away from a pool that is being replaced.
	retiredTaint = ownership.Prefix + "outdated"

	// DefaultGracePeriod is how long Kapsule drains a node unless told otherwise.
	DefaultGracePeriod = 15 * time.Minute
	// MaxGracePeriod is the longest that Kapsule drains a node.
	MaxGracePeriod = time.Hour
)

// DefaultUpgradePolicy is the API's own.
var DefaultUpgradePolicy = UpgradePolicy{MaxUnavailable: 1}

// Machine is what a pool cannot change. It is kept in private state, hence the JSON names.
type Machine struct {
	// Zone is empty in a wanted machine, whose Spec has the zones, and in the private state of release 0.1.
	Zone             scw.Zone `json:"zone,omitempty"`
	Name             string   `json:"name"`
	NodeType         string   `json:"node_type"`
	ContainerRuntime string   `json:"container_runtime"`
	PlacementGroupID string   `json:"placement_group_id"`
	PublicIPDisabled bool     `json:"public_ip_disabled"`
	// In a wanted machine, these three accept anything when empty.
	RootVolumeType   string `json:"root_volume_type"`
	RootVolumeGB     int64  `json:"root_volume_gb"`
	PrivateNetworkID string `json:"private_network_id"`
	// Inputs is the digest of user data and triggers; empty on a pool that we have not stamped.
	Inputs string `json:"inputs"`
	// Minor is the minor version of Kubernetes. A wanted machine has one only with rollout.upgrade, and accepts any later one too.
	Minor string `json:"minor,omitempty"`
	// FallbackFor and Generation are those of a pool's marks.
	FallbackFor string `json:"fallback_for,omitempty"`
	Generation  string `json:"generation,omitempty"`
}

// Satisfies reports whether nodes of this machine may stay when want is configured, leaving zones and fallback types aside. See Spec.Accepts.
func (m Machine) Satisfies(want Machine) bool {
	return m.Name == want.Name &&
		scaleway.SameType(m.NodeType, want.NodeType) &&
		m.ContainerRuntime == want.ContainerRuntime &&
		m.PlacementGroupID == want.PlacementGroupID &&
		m.PublicIPDisabled == want.PublicIPDisabled &&
		m.RootVolumeType == cmp.Or(want.RootVolumeType, m.RootVolumeType) &&
		m.RootVolumeGB == cmp.Or(want.RootVolumeGB, m.RootVolumeGB) &&
		m.PrivateNetworkID == cmp.Or(want.PrivateNetworkID, m.PrivateNetworkID) &&
		cmp.Or(m.Inputs, want.Inputs) == want.Inputs &&
		!kubemeta.OlderMinor(m.Minor, want.Minor)
}

// FirstChoice returns the node_type that the machine was made for.
func (m Machine) FirstChoice() string {
	return scaleway.InstanceType(cmp.Or(m.FallbackFor, m.NodeType))
}

// defaultBlockRootGB is the size that Kapsule gives a Block Storage root volume.
const defaultBlockRootGB = 20

// Billed returns what a node of this machine is billed for.
func (m Machine) Billed() catalog.Machine {
	return catalog.Machine{
		Zone: m.Zone, NodeType: m.NodeType, RootVolumeType: m.RootVolumeType, RootVolumeSizeGB: m.RootVolumeGB,
		Kapsule: true, DefaultBlockGB: defaultBlockRootGB, PublicIP: !m.PublicIPDisabled,
	}
}

// External reports a Kosmos pool, whose nodes we can neither make nor replace.
func (m Machine) External() bool { return catalog.IsExternal(m.NodeType) }

// UpgradePolicy is how Kapsule itself replaces nodes in a Kubernetes upgrade.
type UpgradePolicy struct {
	MaxUnavailable, MaxSurge uint32
}

// Settings is what a pool can change in place, less its size. Tags and taints are sorted.
type Settings struct {
	Autohealing           bool
	Tags                  []string
	Labels, KubeletArgs   map[string]string
	Taints, StartupTaints []kubemeta.Taint
	UpgradePolicy         UpgradePolicy
	// SecurityGroupID is left as it is when empty.
	SecurityGroupID string
	// GracePeriod is 0 on a pool when the API does not report it.
	GracePeriod time.Duration
}

// Scale is a pool's size and bounds as the API holds them.
type Scale struct {
	Autoscaling    bool
	Size, Min, Max int
}

// Pool is one pool in the cloud, with our marks apart from the user's tags, labels and taints.
type Pool struct {
	ID, PoolName         string
	Cluster              Cluster
	Status               k8s.PoolStatus
	ErrorMessage         string
	Version              string
	CreatedAt, UpdatedAt time.Time
	Machine
	Settings
	Scale
	Marks             ownership.Marks
	unknown           unknownMarks
	labelled, retired bool
	// inState is set on a pool that the state names, and stray on one outside the state's zones.
	inState, stray bool
	// needsProof is set on a pool that a later run would know only by the ID among its marks.
	needsProof bool
	// marksInTags and marksInLabels say where the marks are kept. See marksOf.
	marksInTags, marksInLabels bool
	// These are empty unless ReadNodes has been called.
	nodesCreated []time.Time
	nodesFailed  int
}

// marksOf reads our marks from a pool's tags, or from its labels if Scaleway's conversion has moved them there.
// Labels are only a copy from that day, so tags win.
func marksOf(p *k8s.Pool) ownership.Marks {
	inTags, converted := ownership.LabelsIn(p.Tags), markLabels(p.Labels)
	if marks := ownership.FromLabels(inTags); marks.Owner != "" || ownership.FromLabels(converted).Owner == "" {
		return marks
	}
	maps.Copy(converted, inTags) // the conversion leaves the tags that set no label
	return ownership.FromLabels(converted)
}

func userLabels(labels map[string]string) map[string]string {
	user := ownership.UserLabels(labels)
	for name := range markLabels(labels) {
		delete(user, scaleway.LabelPrefix+name)
	}
	return user
}

func poolFrom(cluster Cluster, p *k8s.Pool) *Pool {
	marks := marksOf(p)
	pool := &Pool{
		ID: p.ID, PoolName: p.Name, Cluster: cluster, Status: p.Status, ErrorMessage: pick.Value(p.ErrorMessage),
		Version: p.Version, CreatedAt: pick.Value(p.CreatedAt), UpdatedAt: pick.Value(p.UpdatedAt), Marks: marks, unknown: unknownMarksOf(p),
		Machine: Machine{
			Name: cmp.Or(p.Labels[nameLabel], p.Name), NodeType: p.NodeType, ContainerRuntime: p.ContainerRuntime.String(),
			PlacementGroupID: pick.Value(p.PlacementGroupID), PublicIPDisabled: p.PublicIPDisabled,
			RootVolumeType: p.RootVolumeType.String(), RootVolumeGB: int64(pick.Value(p.RootVolumeSize) / scw.GB),
			PrivateNetworkID: cmp.Or(pick.Value(p.PrivateNetworkID), marks.Network), Inputs: marks.Inputs, Minor: kubemeta.Minor(p.Version),
			Zone: p.Zone, FallbackFor: marks.FallbackFor, Generation: marks.Generation,
		},
		Settings: Settings{
			Autohealing: p.Autohealing, Tags: ownership.UserTags(p.Tags), Labels: userLabels(p.Labels), KubeletArgs: p.KubeletArgs,
			Taints: userTaints(p.Taints), StartupTaints: userTaints(p.StartupTaints), UpgradePolicy: DefaultUpgradePolicy, SecurityGroupID: p.SecurityGroupID,
		},
		Scale:    Scale{Autoscaling: p.Autoscaling, Size: int(p.Size), Min: int(p.MinSize), Max: int(p.MaxSize)},
		labelled: p.Labels[nameLabel] != "",
		retired:  slices.ContainsFunc(p.Taints, func(t *k8s.CoreV1Taint) bool { return t.Key == retiredTaint }),

		marksInTags: ownership.FromTags(p.Tags).Owner != "", marksInLabels: len(markLabels(p.Labels)) > 0,
	}
	if p.UpgradePolicy != nil {
		pool.UpgradePolicy = UpgradePolicy{MaxUnavailable: p.UpgradePolicy.MaxUnavailable, MaxSurge: p.UpgradePolicy.MaxSurge}
	}
	if p.MaxTerminationGracePeriod != nil {
		pool.GracePeriod = *p.MaxTerminationGracePeriod.ToTimeDuration()
	}
	return pool
}

func (p *Pool) String() string {
	return fmt.Sprintf("pool %q (%s/%s)", p.PoolName, p.Cluster.Region, p.ID)
}

// member is what any node of the pool is to the rollout rules. Nodes are alike if they are in the same pool, or in pools of one generation.
func (p *Pool) member() scaling.Member {
	return scaling.Member{Machine: ownership.Digest(map[string]string{"pool": cmp.Or(p.Generation, p.ID)}), Zone: string(p.Zone)}
}

func (p *Pool) deleting() bool { return p.Status == k8s.PoolStatusDeleting }

// overQuota reports whether a reason that the API gives for the state of the pool, or of one of its nodes, is a quota.
func (p *Pool) overQuota(reason string) bool { return cloudapi.SaysQuota(reason, p.Name, p.PoolName) }

// trouble is the API's word that the pool cannot get the nodes it wants.
func (p *Pool) trouble() string {
	if p.Status != k8s.PoolStatusWarning && p.Status != k8s.PoolStatusLocked {
		return ""
	}
	return fmt.Sprintf("%s, of type %s in %s, is in state %s: %s", p, scaleway.InstanceType(p.NodeType), p.Zone, p.Status,
		cmp.Or(p.ErrorMessage, "the API gives no reason; look at the pool in the console"))
}

func userTaints(taints []*k8s.CoreV1Taint) []kubemeta.Taint {
	var user []kubemeta.Taint
	for _, t := range taints {
		if !ownership.Reserved(t.Key) {
			user = append(user, kubemeta.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect.String()})
		}
	}
	return kubemeta.SortedTaints(user)
}

func apiTaints(taints []kubemeta.Taint) []*k8s.CoreV1Taint {
	out := []*k8s.CoreV1Taint{}
	for _, t := range taints {
		out = append(out, &k8s.CoreV1Taint{Key: t.Key, Value: t.Value, Effect: k8s.CoreV1TaintEffect(t.Effect)})
	}
	return out
}
