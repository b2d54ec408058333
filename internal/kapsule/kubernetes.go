package kapsule

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubenodes"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// poolLabel is on every node, and holds the ID of its pool.
const poolLabel = scaleway.LabelPrefix + "pool"

// Access holds the ways to Kubernetes that the configuration gives. Each may be nil.
type Access struct {
	// Own is the pool's. Providers is the provider's, which may lead to another cluster.
	Own, Providers kubenodes.Connect
	// Options are for a client of the cluster's own kubeconfig.
	Options kubeapi.Options
}

// Connect reaches a cluster as a pool of it with default settings would.
func (s *Service) Connect(ctx context.Context, cluster Cluster, access Access) (*kubeapi.Client, error) {
	spec := Spec{Intent: scaling.Intent{Policy: scaling.DefaultPolicy()}}
	return s.Driver(Ref{Cluster: cluster}, spec, Order{Access: access}).connect(ctx)
}

// connect takes the pool's own access, else the cluster's kubeconfig, else the provider's access if that is to this cluster.
func (d *Driver) connect(ctx context.Context) (*kubeapi.Client, error) {
	if d.Access.Own != nil {
		return d.Access.Own(ctx)
	}
	client, err := d.connectByKubeconfig(ctx)
	if err == nil || d.Access.Providers == nil {
		return client, err
	}
	// Whatever is wrong with the provider's access is for the pools that depend on it to report.
	if fallback, _ := d.Access.Providers(ctx); fallback != nil && d.isThisCluster(ctx, fallback) {
		return fallback, nil
	}
	return nil, err
}

// connectByKubeconfig returns a kubenodes.Denied where access is withheld on purpose. An API server that
// fails for any other reason is an error: the plan may have promised checks that the apply would then skip.
func (d *Driver) connectByKubeconfig(ctx context.Context) (*kubeapi.Client, error) {
	kubeconfig, err := d.kubeconfigs.Get(ctx, d.ref.Cluster)
	if cloudapi.IsForbidden(err) {
		return nil, kubenodes.Denied("the Scaleway key may not download the cluster's kubeconfig")
	}
	if err != nil {
		return nil, err
	}
	client, err := kubeapi.New(kubeapi.Config{ConfigRaw: kubeconfig, Token: d.client.SecretKey}, d.Access.Options)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig of cluster %s cannot be used: %w", d.ref.Cluster, err)
	}
	err = client.WithPatience(kubenodes.Patience(d.spec.Policy)).Probe(ctx)
	switch {
	case kubeapi.IsRefused(err):
		return nil, kubenodes.Denied("the cluster does not let the Scaleway key list Nodes")
	case errors.Is(err, kubeapi.ErrUnreachable) && d.restrictsAddresses(ctx):
		return nil, kubenodes.Denied("the cluster's API server does not answer, and its allowed IP ranges may be why")
	}
	return client, err
}

// getKubeconfig leaves out the cluster's admin token, which is deprecated. The API server takes the Scaleway secret key instead.
func (s *Service) getKubeconfig(ctx context.Context, cluster Cluster) (string, error) {
	operation := "get the kubeconfig of cluster " + cluster.String()
	file, err := scaleway.Call(ctx, operation, s.api.GetClusterKubeConfig,
		&k8s.GetClusterKubeConfigRequest{Region: cluster.Region, ClusterID: cluster.ID, Redacted: new(true)})
	if err != nil && strings.Contains(err.Error(), "unmarshaling kubeconfig") {
		return "", cloudapi.Wrap(operation, cloudapi.BadAnswer("it holds no kubeconfig")) // the parser's own error quotes the file
	}
	if err != nil {
		return "", err
	}
	return string(file.GetRaw()), nil
}

// restrictsAddresses reports a cluster whose ACL does not let every address in.
func (d *Driver) restrictsAddresses(ctx context.Context) bool {
	cluster := d.ref.Cluster
	rules, err := scaleway.List(ctx, "list the ACL rules of cluster "+cluster.String(), d.api.ListClusterACLRules,
		func(page *int32, size *uint32) *k8s.ListClusterACLRulesRequest {
			return &k8s.ListClusterACLRulesRequest{Region: cluster.Region, ClusterID: cluster.ID, Page: page, PageSize: size}
		},
		func(r *k8s.ListClusterACLRulesResponse) ([]*k8s.ACLRule, int) { return r.Rules, int(r.TotalCount) },
		func(rule *k8s.ACLRule) string { return rule.ID })
	return err == nil && !slices.ContainsFunc(rules, func(rule *k8s.ACLRule) bool { return rule.IP != nil && rule.IP.String() == "0.0.0.0/0" })
}

func (d *Driver) isThisCluster(ctx context.Context, client *kubeapi.Client) bool {
	nodes, err := client.WithPatience(kubenodes.Patience(d.spec.Policy)).Nodes(ctx)
	if err != nil {
		return false
	}
	listed, _ := d.nodes.Get(ctx, d.ref.Cluster)
	ours := map[string]bool{}
	for _, node := range listed {
		ours[machineOf(node.ProviderID)] = true
	}
	delete(ours, "")
	return slices.ContainsFunc(nodes, func(node kubeapi.Node) bool { return ours[machineOf(node.ProviderID)] })
}

// machineOf returns the UUID in a provider ID, or "".
func machineOf(providerID string) string {
	id, _ := providerid.Parse(providerID)
	return id.UUID
}

// change implements kubenodes.Cluster.Change.
func (d *Driver) change(ctx context.Context) (workloads.Change, error) {
	owned, err := d.Read(ctx, d.ref)
	if owned == nil {
		return workloads.Change{}, err
	}
	present := (*owned)[0]
	if i := slices.IndexFunc(*owned, func(p *Pool) bool { return !d.spec.Accepts(p.Machine) }); i >= 0 {
		present = (*owned)[i]
	}
	change := workloads.Change{
		Before: present.traits(present.Name), After: d.spec.traits(d.spec.Name), InPlace: d.spec.Accepts(present.Machine),
	}
	for _, pool := range *owned {
		if pool.Size > 0 && (d.spec.Accepts(pool.Machine) || d.keepsOutdated()) {
			change.Reach(pool.traits(pool.Name))
		}
	}
	if len(d.spec.Zones) > 1 || present.Zone != d.spec.Zones[0] {
		change.Zones = d.spec.goal().Spread.Zones
	}
	if change.InPlace || d.keepsOutdated() {
		change.InPlace = true
		return change, nil
	}
	// A successor is another pool, with an ID and a name of its own.
	for _, key := range []string{"pool", "pool-name", "node"} {
		change.After.Labels[scaleway.LabelPrefix+key] = "of-the-successor"
	}
	if !scaleway.SameType(present.NodeType, d.spec.NodeType) {
		change.Hardware = d.hardwareOf(ctx, d.spec.Zones[0], d.spec.NodeType) // failing that, the first new node shows its size
	}
	change.MaxPods, _ = strconv.ParseInt(d.spec.KubeletArgs["maxPods"], 10, 32)
	return change, nil
}

// traits returns the labels and taints that the settings give to the nodes of the named resource.
func (s Settings) traits(name string) workloads.Traits {
	labels, taints := scaleway.FromTags(s.Tags)
	maps.Copy(labels, withName(s.Labels, name))
	return workloads.Traits{Labels: labels, Taints: kubemeta.MergeTaints(taints, s.Taints)}
}

// autoscaledPools implements kubenodes.Cluster.Autoscaled. It leaves out the pools that have shown that they cannot get nodes.
// The pool of an action is among them, since its autoscaler makes up for the node.
func (d *Driver) autoscaledPools(ctx context.Context) (found []kubenodes.Autoscaled, err error) {
	listed, err := d.pools.Get(ctx, d.ref.Cluster)
	ref := d.ref.finding(listed)
	for _, raw := range listed {
		pool := poolFrom(d.ref.Cluster, raw)
		works := pool.trouble() == "" && !pool.deleting() && !pool.Marks.Creating && !pool.retired && !pool.External()
		if !pool.Autoscaling || !works || (ref.owns(raw) && d.spec.Cause != scaling.Retire) {
			continue
		}
		change := workloads.Change{Before: d.spec.traits(d.spec.Name), After: pool.traits(pool.Name), Zones: []string{string(pool.Zone)}}
		change.After.Labels[poolLabel], change.After.Labels[poolLabel+"-name"] = pool.ID, pool.PoolName
		change.MaxPods, _ = strconv.ParseInt(pool.KubeletArgs["maxPods"], 10, 32)
		if pool.Size == 0 {
			change.Hardware = d.hardwareOf(ctx, pool.Zone, pool.NodeType)
		}
		if pool.Size > 0 || change.Hardware != nil || scaleway.SameType(pool.NodeType, d.spec.NodeType) {
			found = append(found, kubenodes.Autoscaled{Label: poolLabel, Value: pool.ID, Max: pool.Max, Change: change})
		}
	}
	return found, err
}

// hardwareOf returns nil for a type that cannot be looked up.
func (d *Driver) hardwareOf(ctx context.Context, zone scw.Zone, name string) *workloads.Hardware {
	if d.Catalog == nil {
		return nil
	}
	nodeType, _ := d.Catalog.Lookup(ctx, zone, name)
	return nodeType.Hardware()
}
