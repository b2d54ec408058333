package kapsule

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// Pool is a pool as the API shows it.
type Pool struct {
	Region           string            `json:"region"`
	ID               string            `json:"id"`
	ClusterID        string            `json:"cluster_id"`
	CreatedAt        time.Time         `json:"created_at"`
	UpdatedAt        time.Time         `json:"updated_at"`
	Name             string            `json:"name"`
	Status           string            `json:"status"`
	Version          string            `json:"version"`
	NodeType         string            `json:"node_type"`
	Autoscaling      bool              `json:"autoscaling"`
	Size             int               `json:"size"`
	MinSize          int               `json:"min_size"`
	MaxSize          int               `json:"max_size"`
	ContainerRuntime string            `json:"container_runtime"`
	Autohealing      bool              `json:"autohealing"`
	Tags             []string          `json:"tags"`
	PlacementGroupID *string           `json:"placement_group_id"`
	KubeletArgs      map[string]string `json:"kubelet_args"`
	UpgradePolicy    UpgradePolicy     `json:"upgrade_policy"`
	Zone             string            `json:"zone"`
	RootVolumeType   string            `json:"root_volume_type"`
	RootVolumeSize   uint64            `json:"root_volume_size"`
	PublicIPDisabled bool              `json:"public_ip_disabled"`
	SecurityGroupID  string            `json:"security_group_id"`
	Labels           map[string]string `json:"labels"`
	Taints           []Taint           `json:"taints"`
	StartupTaints    []Taint           `json:"startup_taints"`
	ErrorMessage     *string           `json:"error_message"`
	// No recorded pool has these two, so they show only once set.
	PrivateNetworkID          string `json:"private_network_id,omitempty"`
	MaxTerminationGracePeriod string `json:"max_termination_grace_period,omitempty"`
	// UserData has routes of its own.
	UserData map[string][]byte `json:"-"`
}

// UpgradePolicy paces a pool's version upgrade.
type UpgradePolicy struct {
	MaxUnavailable int `json:"max_unavailable"`
	MaxSurge       int `json:"max_surge"`
}

// Taint is a Kubernetes taint.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Effect string `json:"effect"`
}

type pool struct {
	Pool
	cluster *cluster
	// members has the nodes that are not listed yet, too.
	members []*node
	// busy counts the resizes of the last few seconds.
	busy int
	// first marks the pool that is starting its control plane, whose nodes boot slower.
	first bool
	// starved is true while quota or stock holds nodes back.
	starved bool
	rolling bool
	// holds counts the calls of SetPoolBusy whose time has not passed.
	holds int
	// A test's status hides the real one.
	forcedStatus, forcedMessage string
}

// shownStatus is the status that a client sees, which a test's controls can override.
func (p *pool) shownStatus() string {
	if p.holds > 0 && p.Status != StatusDeleting {
		return StatusUpgrading
	}
	return cmp.Or(p.forcedStatus, p.Status)
}

// view is a copy that shares no map or slice with the pool.
func (p *pool) view() Pool {
	v := p.Pool
	v.Tags, v.Taints, v.StartupTaints = list(v.Tags), list(v.Taints), list(v.StartupTaints)
	v.Labels, v.KubeletArgs, v.UserData = dictionary(v.Labels), dictionary(v.KubeletArgs), maps.Clone(v.UserData)
	v.Status = p.shownStatus()
	if p.forcedMessage != "" {
		v.ErrorMessage = new(p.forcedMessage)
	}
	return v
}

// show is the pool in an answer. The recorded order of taints changes from one read to the next.
func (k *Kapsule) show(p *pool) Pool {
	v := p.view()
	for _, taints := range [][]Taint{v.Taints, v.StartupTaints} {
		k.world.Rand.Shuffle(len(taints), func(i, j int) { taints[i], taints[j] = taints[j], taints[i] })
	}
	return v
}

func dictionary(m map[string]string) map[string]string {
	clone := map[string]string{}
	maps.Copy(clone, m)
	return clone
}

func (k *Kapsule) poolsOf(c *cluster) []*pool {
	return slices.DeleteFunc(k.pools.All(), func(p *pool) bool { return p.cluster != c })
}

func (k *Kapsule) onPool(h func(*core.Request, *pool) (any, error)) core.Handler {
	return func(r *core.Request) (any, error) {
		p := k.pools.Get(r.ID())
		if p == nil || p.Region != r.Region() {
			return nil, core.NotFound("pool", r.ID())
		}
		return h(r, p)
	}
}

// changePool wraps a write that answers with the pool. A pool that is scaling takes writes.
func (k *Kapsule) changePool(change func(*core.Request, *pool) error) core.Handler {
	return k.onPool(func(r *core.Request, p *pool) (any, error) {
		if err := cmp.Or(p.checkNotHeld(), k.poolTakesWrites(p)); err != nil {
			return nil, err
		}
		if err := change(r, p); err != nil {
			return nil, err
		}
		p.UpdatedAt = k.world.Stamp()
		return k.show(p), nil
	})
}

func (k *Kapsule) poolTakesWrites(p *pool) error {
	switch {
	case p.forcedStatus == StatusLocked:
		return core.Locked("pool", p.ID)
	case p.Status == StatusDeleting:
		return k.world.Refuse(core.Refusal{Resource: "pool", ID: p.ID, State: p.Status, Help: "the pool is being deleted"})
	}
	return nil
}

func (k *Kapsule) poolPage(r *core.Request, c *cluster) ([]*pool, int, error) {
	pools := slices.DeleteFunc(k.pools.Listed(), func(p *pool) bool { return p.cluster != c })
	return page(r, pools, func(p *pool) sortable {
		return sortable{p.Name, p.shownStatus(), p.Version, p.CreatedAt, p.UpdatedAt}
	})
}

type poolList[T any] struct {
	Total int `json:"total_count"`
	Pools []T `json:"pools"`
}

func listPoolsAs[T any](k *Kapsule, r *core.Request, c *cluster, view func(*pool) T) (any, error) {
	pools, total, err := k.poolPage(r, c)
	answer := poolList[T]{total, []T{}}
	for _, p := range pools {
		answer.Pools = append(answer.Pools, view(p))
	}
	return answer, err
}

func (k *Kapsule) listPools(r *core.Request, c *cluster) (any, error) {
	return listPoolsAs(k, r, c, k.show)
}

func (k *Kapsule) createPool(r *core.Request, c *cluster) (any, error) {
	var req createPoolRequest
	if err := cmp.Or(r.Decode(&req), k.clusterTakesWrites(c)); err != nil {
		return nil, err
	}
	p, err := k.addPool(c, req)
	if err != nil {
		return nil, err
	}
	return k.show(p), nil
}

func (k *Kapsule) addPool(c *cluster, req createPoolRequest) (*pool, error) {
	p := &pool{cluster: c}
	var err error
	if p.Pool, err = k.newPool(c, req); err != nil {
		return nil, err
	}
	others := k.poolsOf(c)
	for _, other := range others {
		if other.Name == p.Name {
			return nil, k.world.Refuse(core.Refusal{
				Resource: "pool", ID: other.ID, State: other.Status, Argument: "name",
				Precondition: "unknown_precondition", Help: "a pool named " + p.Name + " already exists in this cluster",
			})
		}
	}
	if err := cmp.Or(k.checkPoolLimit(len(others)), k.checkGrowth(p, p.Size)); err != nil {
		return nil, err
	}
	k.pools.Add(p.ID, p)
	if len(others) == 0 && !c.kind.Dedicated {
		p.first = true
		k.startControlPlane(c)
	}
	k.startScaling(p)
	return p, nil
}

func (k *Kapsule) updatePool(r *core.Request, p *pool) error {
	var req poolChanges
	if err := r.Decode(&req); err != nil {
		return err
	}
	next := p.Pool
	if err := k.apply(&next, req); err != nil {
		return err
	}
	if next.Size != p.Size {
		if err := k.checkResize(p); err != nil {
			return err
		}
	}
	if next.Size > p.Size {
		if err := k.checkGrowth(p, next.Size); err != nil {
			return err
		}
	}
	size := next.Size
	next.Size = p.Size
	p.Pool = next
	if size != p.Size {
		k.resize(p, size)
	}
	return nil
}

func (k *Kapsule) upgradePool(r *core.Request, p *pool) error {
	var req struct {
		Version string `json:"version"`
	}
	if err := r.Decode(&req); err != nil {
		return err
	}
	if req.Version != p.cluster.Version {
		return core.Invalid("version", "must be the cluster's version, %s", p.cluster.Version)
	}
	k.startUpgrade(p)
	return nil
}

func (k *Kapsule) deletePool(_ *core.Request, p *pool) (any, error) {
	if err := k.checkDeletion(p); err != nil {
		return nil, err
	}
	k.startPoolDeletion(p, PoolDeleted)
	return k.show(p), nil
}

func setLabels(r *core.Request, p *pool) error {
	var req struct {
		Labels map[string]string `json:"labels"`
	}
	if err := r.Decode(&req); err != nil {
		return err
	}
	if err := checkLabels(req.Labels); err != nil {
		return err
	}
	p.Labels = req.Labels
	return nil
}

func setTaints(r *core.Request, p *pool) error {
	var req struct {
		Taints []Taint `json:"taints"`
	}
	if err := r.Decode(&req); err != nil {
		return err
	}
	return storeTaints(&p.Taints, "taints", req.Taints)
}

func setStartupTaints(r *core.Request, p *pool) error {
	var req struct {
		Taints []Taint `json:"startup_taints"`
	}
	if err := r.Decode(&req); err != nil {
		return err
	}
	return storeTaints(&p.StartupTaints, "startup_taints", req.Taints)
}

func listUserData(_ *core.Request, p *pool) (any, error) {
	type summary struct {
		Key string `json:"key"`
	}
	keys := []summary{}
	for _, key := range slices.Sorted(maps.Keys(p.UserData)) {
		keys = append(keys, summary{key})
	}
	return map[string][]summary{"user_data": keys}, nil
}

func getUserData(r *core.Request, p *pool) (any, error) {
	key := r.PathValue("key")
	content, ok := p.UserData[key]
	if !ok {
		return nil, core.NotFound("user_data", key)
	}
	return file{key, "application/octet-stream", content}, nil
}
