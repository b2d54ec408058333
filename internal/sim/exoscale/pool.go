package exoscale

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// States that pools and instances share.
const (
	StateRunning = "running"
	StateError   = "error"

	stateCreating    = "creating"
	stateScalingUp   = "scaling-up"
	stateScalingDown = "scaling-down"
	stateUpdating    = "updating"
	stateDestroying  = "destroying"
	stateStarting    = "starting"
)

// pool is an instance pool, or a node pool together with the instance pool behind it.
type pool struct {
	// id is the node pool's when there is a cluster, and else equals instancePoolID.
	id, instancePoolID string
	cluster            *cluster
	spec               Spec
	size               int
	state, forcedState string
	createdAt          time.Time
	members            []*instance
	// pinnedVersion is that of the template which a node pool is pinned to, if any.
	pinnedVersion string
	// shortage says which quota holds members back.
	shortage string
	// transitions counts what is under way; waiting operations end when it reaches 0.
	transitions int
	waiting     []*operation
}

func (p *pool) busy() bool { return p.transitions > 0 }

type manager struct {
	ID   string `json:"id"`
	Type string `json:"type"`
}

type errorReason struct {
	Cause string `json:"cause"`
}

type wireInstancePool struct {
	Spec
	ID          string      `json:"id"`
	Size        int         `json:"size"`
	State       string      `json:"state"`
	Instances   []Ref       `json:"instances"`
	Manager     manager     `json:"manager,omitzero"`
	ErrorReason errorReason `json:"error-reason,omitzero"`
}

func (p *pool) asInstancePool() wireInstancePool {
	w := wireInstancePool{
		Spec: p.spec, ID: p.instancePoolID, Size: p.size, State: cmp.Or(p.forcedState, p.state),
		Instances: []Ref{}, ErrorReason: errorReason{p.shortage},
	}
	for _, i := range p.members {
		w.Instances = append(w.Instances, Ref{i.id})
	}
	if p.cluster != nil {
		w.NodepoolSpec, w.Labels, w.Description = NodepoolSpec{}, nil, ""
		w.Name, w.Manager = "nodepool-"+p.spec.Name+"-"+p.id[:5], manager{p.id, "sks-nodepool"}
	}
	return w
}

func (e *Exoscale) listInstancePools(*core.Request) (any, error) {
	pools := []wireInstancePool{}
	for _, p := range e.pools.Listed() {
		pools = append(pools, p.asInstancePool())
	}
	return map[string][]wireInstancePool{"instance-pools": pools}, nil
}

// target splits the {id} of a route such as /instance-pool/{id}:scale.
func target(r *core.Request) (id, action string) {
	if r.Method != http.MethodPut {
		return r.ID(), ""
	}
	id, action, _ = strings.Cut(r.ID(), ":")
	return id, action
}

func (e *Exoscale) onInstancePool(h func(*core.Request, *pool) (any, error)) core.Handler {
	return func(r *core.Request) (any, error) {
		id, _ := target(r)
		pools := e.pools.All()
		i := slices.IndexFunc(pools, func(p *pool) bool { return p.instancePoolID == id })
		switch {
		case i < 0:
			return nil, notFound("instance pool", id)
		case pools[i].cluster != nil && r.Method != http.MethodGet:
			return nil, core.Message(http.StatusForbidden, "instance pool %s is managed by SKS node pool %s", id, pools[i].id)
		}
		return h(r, pools[i])
	}
}

func decode(r *core.Request, v any) error {
	if r.Decode(v) != nil {
		return invalid("the body is not what this call takes")
	}
	return nil
}

func (e *Exoscale) createPool(r *core.Request, c *cluster) (any, error) {
	var changes fields
	var req struct {
		Size int `json:"size"`
	}
	if err := cmp.Or(decode(r, &changes), decode(r, &req)); err != nil {
		return nil, err
	}
	if req.Size < 1 {
		return nil, invalid("size must be above 0")
	}
	spec, err := Spec{}.with(changes)
	if err != nil {
		return nil, err
	}
	p, err := e.newPool(c, spec)
	if err != nil {
		return nil, err
	}
	return e.start(p, change{"create", req.Size, func() {
		e.pools.Add(p.id, p)
		e.resize(p, req.Size, stateCreating)
	}})
}

func (e *Exoscale) newPool(c *cluster, spec Spec) (*pool, error) {
	if err := e.complete(&spec, c != nil); err != nil {
		return nil, err
	}
	if c != nil {
		c.attachDefaultGroup(&spec)
	}
	p := &pool{id: e.world.NewID(), cluster: c, spec: spec, createdAt: e.world.Now().Truncate(time.Second)}
	if p.instancePoolID = p.id; c != nil {
		p.instancePoolID = e.world.NewID()
	}
	return p, e.checkChosen(Spec{}, spec, c != nil)
}

func (e *Exoscale) putPool(r *core.Request, p *pool) (any, error) {
	switch _, action := target(r); action {
	case "scale":
		return e.scalePool(r, p)
	case "evict":
		return e.evictMembers(r, p)
	case "":
		var changes fields
		if err := decode(r, &changes); err != nil {
			return nil, err
		}
		return e.updatePool(p, changes)
	default:
		return nil, notFound("action", action)
	}
}

func (e *Exoscale) resetField(r *core.Request, p *pool) (any, error) {
	field := r.PathValue("field")
	if !slices.Contains([]string{
		"anti-affinity-groups", "deploy-target", "description", "elastic-ips", "ip-forwarding", "ipv6-enabled",
		"labels", "private-networks", "security-groups", "ssh-key", "user-data", "vpc",
	}, field) {
		return nil, invalid("%s cannot be reset", field)
	}
	return e.updatePool(p, fields{field: []byte("null")})
}

// updatePool changes what new members are made of. Those that exist stay as they are.
func (e *Exoscale) updatePool(p *pool, changes fields) (any, error) {
	modes := e.world.Modes
	if p.cluster == nil && string(changes["user-data"]) == `""` && modes.ExoscaleEmptyUserData == core.Refuse {
		return nil, invalid("user-data must have at least 1 character")
	}
	maps.DeleteFunc(changes, func(name string, value json.RawMessage) bool {
		empty := slices.Contains([]string{`{}`, `[]`, `""`}, string(value))
		return name == "addons" || empty && p.cluster != nil && modes.ExoscaleEmptyClears == core.Off
	})
	next, err := p.spec.with(changes)
	if err != nil {
		return nil, err
	}
	if err := e.complete(&next, p.cluster != nil); err != nil {
		return nil, err
	}
	if err := e.checkChosen(p.spec, next, p.cluster != nil); err != nil {
		return nil, err
	}
	if p.cluster != nil && modes.ExoscaleDefaultGroupRemovable == core.Off {
		p.cluster.attachDefaultGroup(&next)
	}
	if changes["kubelet-max-pods"] == nil && modes.ExoscaleKeepsMaxPods == core.Off {
		next.KubeletMaxPods = nil
	}
	if p.spec.PublicIPAssignment == "none" && next.PublicIPAssignment != "none" {
		return nil, invalid("a public-ip-assignment of none cannot be changed")
	}
	return e.start(p, change{"update", 0, func() {
		p.spec, p.state = next, stateUpdating
		e.transition(p, operationTime, func() {})
	}})
}

func (e *Exoscale) scalePool(r *core.Request, p *pool) (any, error) {
	var req struct {
		Size *int `json:"size"`
	}
	if err := decode(r, &req); err != nil {
		return nil, err
	}
	if req.Size == nil || *req.Size < 0 {
		return nil, invalid("size must be at least 0")
	}
	if err := e.checkMinAvailable(p, *req.Size); err != nil {
		return nil, err
	}
	return e.start(p, change{"scale", max(0, *req.Size-len(p.staying())), func() { e.scale(p, *req.Size) }})
}

func (e *Exoscale) checkMinAvailable(p *pool, size int) error {
	if size < min(p.size, p.spec.MinAvailable) && e.world.Modes.ExoscaleBelowMinAvailable == core.Refuse {
		return invalid("size %d is below min-available, %d", size, p.spec.MinAvailable)
	}
	return nil
}

func (e *Exoscale) evictMembers(r *core.Request, p *pool) (any, error) {
	var req struct {
		Instances []string `json:"instances"`
	}
	if err := decode(r, &req); err != nil {
		return nil, err
	}
	var victims []*instance
	for _, id := range req.Instances {
		i := e.instances.Get(id)
		if i == nil || i.pool != p || i.leaving || slices.Contains(victims, i) {
			return nil, invalid("instance %s is not a member of the pool", id)
		}
		victims = append(victims, i)
	}
	switch {
	case len(victims) == 0:
		return nil, invalid("instances is required")
	case len(victims) >= p.size && e.world.Modes.ExoscaleEvictLast == core.Refuse:
		return nil, invalid("the last member of a pool cannot be evicted")
	}
	if err := e.checkMinAvailable(p, p.size-len(victims)); err != nil {
		return nil, err
	}
	return e.start(p, change{"evict", 0, func() { e.evict(p, victims, Evicted) }})
}

func (e *Exoscale) deletePool(_ *core.Request, p *pool) (any, error) {
	return e.start(p, change{"delete", 0, func() { e.destroy(p) }})
}
