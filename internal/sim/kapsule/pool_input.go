package kapsule

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/wire"
)

const (
	containerd   = "containerd"
	externalType = "external"
	localVolume  = "l_ssd"

	minRootVolume      = 20 * catalog.GB
	maxRootVolume      = 10_000 * catalog.GB
	placementGroupSize = 20
	defaultGracePeriod = 15 * time.Minute
)

// poolChanges is the body of an update, and the part of a create that can change later.
type poolChanges struct {
	Autoscaling   *bool              `json:"autoscaling"`
	Size          *uint32            `json:"size"`
	MinSize       *uint32            `json:"min_size"`
	MaxSize       *uint32            `json:"max_size"`
	Autohealing   *bool              `json:"autohealing"`
	Tags          *[]string          `json:"tags"`
	KubeletArgs   *map[string]string `json:"kubelet_args"`
	UpgradePolicy struct {
		MaxUnavailable *uint32 `json:"max_unavailable"`
		MaxSurge       *uint32 `json:"max_surge"`
	} `json:"upgrade_policy"`
	SecurityGroupID *string `json:"security_group_id"`
	GracePeriod     *string `json:"max_termination_grace_period"`
}

type createPoolRequest struct {
	poolChanges
	Name             string            `json:"name"`
	NodeType         string            `json:"node_type"`
	PlacementGroupID *string           `json:"placement_group_id"`
	ContainerRuntime string            `json:"container_runtime"`
	Zone             string            `json:"zone"`
	RootVolumeType   string            `json:"root_volume_type"`
	RootVolumeSize   *uint64           `json:"root_volume_size"`
	PublicIPDisabled bool              `json:"public_ip_disabled"`
	Labels           map[string]string `json:"labels"`
	Taints           []Taint           `json:"taints"`
	StartupTaints    []Taint           `json:"startup_taints"`
	PrivateNetworkID *string           `json:"private_network_id"`
	UserData         map[string][]byte `json:"user_data"`
}

func normalType(name string) string { return strings.ReplaceAll(strings.ToLower(name), "-", "_") }

func (k *Kapsule) newPool(c *cluster, req createPoolRequest) (Pool, error) {
	now := k.world.Stamp()
	p := Pool{
		Region: c.Region, ID: k.world.NewID(), ClusterID: c.ID, CreatedAt: now, UpdatedAt: now,
		Name: req.Name, Version: c.Version, NodeType: normalType(req.NodeType), ContainerRuntime: containerd,
		Zone: cmp.Or(req.Zone, c.Region+"-1"), UpgradePolicy: UpgradePolicy{MaxUnavailable: 1},
		PlacementGroupID: req.PlacementGroupID, PublicIPDisabled: req.PublicIPDisabled,
		PrivateNetworkID: text(req.PrivateNetworkID), Labels: req.Labels, UserData: req.UserData,
	}
	switch {
	case req.Name == "":
		return p, core.Required("name")
	case req.NodeType == "":
		return p, core.Required("node_type")
	case !slices.Contains(core.ZonesOf(c.Region), p.Zone):
		return p, core.Invalid("zone", "zone %s is not in the cluster's region, %s", p.Zone, c.Region)
	case !slices.Contains([]string{"", "unknown_runtime", containerd}, req.ContainerRuntime):
		return p, core.Invalid("container_runtime", "must be containerd")
	}
	if k.securityGroups[p.Zone] == "" {
		k.securityGroups[p.Zone] = k.world.NewID()
	}
	p.SecurityGroupID = k.securityGroups[p.Zone]
	req.MaxSize = cmp.Or(req.MaxSize, req.Size)
	err := cmp.Or(
		k.chooseMachine(&p, c, req),
		checkID("placement_group_id", req.PlacementGroupID),
		checkID("private_network_id", req.PrivateNetworkID),
		checkLabels(req.Labels),
		storeTaints(&p.Taints, "taints", req.Taints),
		storeTaints(&p.StartupTaints, "startup_taints", req.StartupTaints),
		k.apply(&p, req.poolChanges),
	)
	return p, err
}

// chooseMachine checks the node type and settles the root volume.
func (k *Kapsule) chooseMachine(p *Pool, c *cluster, req createPoolRequest) error {
	if p.NodeType == externalType {
		if !c.kind.multicloud() {
			return core.Invalid("node_type", "external pools need a multicloud cluster")
		}
		p.RootVolumeType = "default_volume_type"
		return nil
	}
	t, sold := k.catalog.Lookup(p.Zone, p.NodeType)
	if !sold {
		return core.Invalid("node_type", "node type %s is not available in %s", req.NodeType, p.Zone)
	}
	if t.Name == "DEV1-S" || t.Name == "PLAY2-PICO" || strings.HasPrefix(t.Name, "STARDUST") {
		return core.Invalid("node_type", "node type %s has too little memory", t.Name)
	}
	p.RootVolumeType = req.RootVolumeType
	if p.RootVolumeType == "" || p.RootVolumeType == "default_volume_type" {
		p.RootVolumeType = "sbs_5k"
		if t.LocalMax > 0 {
			p.RootVolumeType = localVolume
		}
	}
	var largest uint64
	switch {
	case p.RootVolumeType == localVolume && t.LocalMax > 0:
		p.RootVolumeSize, largest = t.LocalMax, t.LocalMax
	case p.RootVolumeType == "sbs_5k" || p.RootVolumeType == "sbs_15k":
		p.RootVolumeSize, largest = minRootVolume, maxRootVolume
	default:
		return core.Invalid("root_volume_type", "%s is not available for new pools of %s", p.RootVolumeType, t.Name)
	}
	wire.Set(&p.RootVolumeSize, req.RootVolumeSize)
	if p.RootVolumeSize < minRootVolume || p.RootVolumeSize > largest {
		return core.Invalid("root_volume_size", "must be from %d to %d GB", minRootVolume/catalog.GB, largest/catalog.GB)
	}
	return nil
}

// apply edits p, which the caller drops on an error.
func (k *Kapsule) apply(p *Pool, req poolChanges) error {
	for field, value := range map[*int]*uint32{
		&p.Size: req.Size, &p.MinSize: req.MinSize, &p.MaxSize: req.MaxSize,
		&p.UpgradePolicy.MaxUnavailable: req.UpgradePolicy.MaxUnavailable, &p.UpgradePolicy.MaxSurge: req.UpgradePolicy.MaxSurge,
	} {
		if value != nil {
			*field = int(*value)
		}
	}
	wire.Set(&p.Autoscaling, req.Autoscaling)
	wire.Set(&p.Autohealing, req.Autohealing)
	wire.Set(&p.Tags, req.Tags)
	wire.Set(&p.KubeletArgs, req.KubeletArgs)
	wire.Set(&p.SecurityGroupID, req.SecurityGroupID)
	if p.UpgradePolicy == (UpgradePolicy{}) {
		return core.Invalid("upgrade_policy", "max_unavailable and max_surge cannot both be 0")
	}
	for _, name := range slices.Sorted(maps.Keys(p.KubeletArgs)) {
		if kubeletArgs[name] == "" {
			return core.Invalid("kubelet_args", "%s is not available in version %s", name, p.Version)
		}
	}
	if req.GracePeriod != nil {
		d, err := time.ParseDuration(*req.GracePeriod)
		if err != nil || d < 0 || d > time.Hour {
			return core.Invalid("max_termination_grace_period", "must be at most 3600s")
		}
		p.MaxTerminationGracePeriod = strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s"
	}
	if err := k.applyBounds(p, req); err != nil {
		return err
	}
	return checkID("security_group_id", req.SecurityGroupID)
}

func (p *Pool) gracePeriod() time.Duration {
	if d, err := time.ParseDuration(p.MaxTerminationGracePeriod); err == nil {
		return d
	}
	return defaultGracePeriod
}

// checkGrowth refuses a size that the cluster, the placement group or, in the refusing mode, quota and stock cannot hold.
func (k *Kapsule) checkGrowth(p *pool, size int) error {
	inCluster, inGroup := size, size
	for _, other := range k.pools.All() {
		if other != p && other.cluster == p.cluster {
			inCluster += other.Size
		}
		if other != p && text(other.PlacementGroupID) == text(p.PlacementGroupID) {
			inGroup += other.Size
		}
	}
	if limit := p.cluster.kind.MaxNodes; inCluster > limit {
		return core.Invalid("size", "a %s cluster holds at most %d nodes", p.cluster.Type, limit)
	}
	if p.PlacementGroupID != nil && inGroup > placementGroupSize {
		return core.Invalid("size", "a placement group holds at most %d nodes", placementGroupSize)
	}
	if k.world.Modes.PoolShortage != core.ShortageRefuse || p.NodeType == externalType {
		return nil
	}
	more := size - p.pendingDrops() - len(p.staying())
	if err := k.world.NeedQuota(more, p.quotas()...); err != nil {
		return err
	}
	if k.catalog.Stock(p.Zone, p.NodeType) < more {
		return core.OutOfStock(p.NodeType)
	}
	return nil
}

func checkID(argument string, id *string) error {
	if id != nil && !core.IsUUID(*id) {
		return core.Invalid(argument, "must be a UUID")
	}
	return nil
}

func checkPair(argument, key, value string) error {
	if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
		return core.Invalid(argument, "%s: %s", key, problems[0])
	}
	return nil
}

func checkLabels(labels map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if err := checkPair("labels", key, labels[key]); err != nil {
			return err
		}
	}
	return nil
}

var taintEffects = []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}

// storeTaints checks taints and stores them sorted by key.
func storeTaints(field *[]Taint, argument string, taints []Taint) error {
	for i, t := range taints {
		if !slices.Contains(taintEffects, t.Effect) {
			return core.Invalid(argument, "%s: unknown effect %q", t.Key, t.Effect)
		}
		if slices.ContainsFunc(taints[:i], func(u Taint) bool { return u.Key == t.Key && u.Effect == t.Effect }) {
			return core.Invalid(argument, "%s: given twice with the same effect", t.Key)
		}
		if err := checkPair(argument, t.Key, t.Value); err != nil {
			return err
		}
	}
	*field = slices.SortedStableFunc(slices.Values(taints), func(a, b Taint) int { return strings.Compare(a.Key, b.Key) })
	return nil
}
