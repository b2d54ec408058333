package exoscale

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

type cluster struct {
	id, name, version string
	createdAt         time.Time
	kubeconfig        []byte
	// defaultGroup is empty for a cluster that was made with no default security group.
	defaultGroup string
}

// attachDefaultGroup adds the cluster's default security group to a node pool that lacks it.
func (c *cluster) attachDefaultGroup(s *Spec) {
	if c.defaultGroup != "" && !slices.Contains(s.SecurityGroups, Ref{c.defaultGroup}) {
		s.SecurityGroups = append(s.SecurityGroups, Ref{c.defaultGroup})
	}
}

type wireCluster struct {
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	State     string         `json:"state"`
	Version   string         `json:"version"`
	Level     string         `json:"level"`
	CNI       string         `json:"cni"`
	Endpoint  string         `json:"endpoint"`
	CreatedAt time.Time      `json:"created-at"`
	Nodepools []wireNodepool `json:"nodepools"`

	DefaultSecurityGroupID string `json:"default-security-group-id,omitempty"`
}

type wireNodepool struct {
	Spec
	ID           string    `json:"id"`
	Size         int       `json:"size"`
	State        string    `json:"state"`
	Version      string    `json:"version"`
	CreatedAt    time.Time `json:"created-at"`
	InstancePool Ref       `json:"instance-pool"`

	TemplateSelection string `json:"template-selection,omitempty"`
}

func (e *Exoscale) getNodepool(_ *core.Request, p *pool) (any, error) { return e.asNodepool(p), nil }

func (e *Exoscale) asNodepool(p *pool) wireNodepool {
	renamed := map[string]string{stateScalingUp: "scaling", stateScalingDown: "scaling", stateDestroying: "deleting"}
	w := wireNodepool{
		Spec: p.spec, ID: p.id, Size: p.size, State: cmp.Or(p.forcedState, renamed[p.state], p.state),
		Version: e.nodeVersion(p.cluster), CreatedAt: p.createdAt, InstancePool: Ref{p.instancePoolID},
	}
	if p.pinnedVersion != "" {
		w.TemplateSelection = "pinned"
	}
	return w
}

func (e *Exoscale) showCluster(c *cluster) wireCluster {
	w := wireCluster{
		ID: c.id, Name: c.name, State: StateRunning, Version: c.version, Level: "pro", CNI: "calico",
		Endpoint: "https://" + c.id + ".kubepool.invalid", CreatedAt: c.createdAt, Nodepools: []wireNodepool{},
		DefaultSecurityGroupID: c.defaultGroup,
	}
	for _, p := range e.pools.Listed() {
		if p.cluster == c {
			w.Nodepools = append(w.Nodepools, e.asNodepool(p))
		}
	}
	return w
}

func (e *Exoscale) listClusters(*core.Request) (any, error) {
	clusters := []wireCluster{}
	for _, c := range e.clusters.Listed() {
		clusters = append(clusters, e.showCluster(c))
	}
	return map[string][]wireCluster{"sks-clusters": clusters}, nil
}

func (e *Exoscale) onCluster(h func(*core.Request, *cluster) (any, error)) core.Handler {
	return func(r *core.Request) (any, error) {
		c := e.clusters.Get(r.PathValue("cluster"))
		if c == nil {
			return nil, notFound("SKS cluster", r.PathValue("cluster"))
		}
		return h(r, c)
	}
}

func (e *Exoscale) onNodepool(h func(*core.Request, *pool) (any, error)) core.Handler {
	return e.onCluster(func(r *core.Request, c *cluster) (any, error) {
		id, _ := target(r)
		p := e.pools.Get(id)
		if p == nil || p.cluster != c {
			return nil, notFound("node pool", id)
		}
		return h(r, p)
	})
}

func kubeconfig(r *core.Request, c *cluster) (any, error) {
	var req struct {
		User   string   `json:"user"`
		Groups []string `json:"groups"`
	}
	if err := decode(r, &req); err != nil {
		return nil, err
	}
	switch {
	case req.User == "" || req.Groups == nil:
		return nil, invalid("user and groups are required")
	case c.kubeconfig == nil:
		return nil, core.Message(http.StatusForbidden, "the simulated cluster has no Kubernetes API")
	}
	return map[string][]byte{"kubeconfig": c.kubeconfig}, nil
}
