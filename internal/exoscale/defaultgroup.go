package exoscale

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

// clusterFacts is what a node pool needs to know of its SKS cluster.
type clusterFacts struct {
	// defaultGroup is the default security group, or "" if there is none.
	defaultGroup string
	version      string
}

func (d clusterDocument) facts() clusterFacts {
	return clusterFacts{strings.ToLower(d.DefaultGroup), d.Version}
}

// getClusterFacts never guesses that there is no default security group, because an update would then take it off the nodes.
func (c *Client) getClusterFacts(ctx context.Context, cluster located) (clusterFacts, error) {
	listed, err := c.clusters.Get(ctx, cluster.zone)
	if err != nil {
		return clusterFacts{}, err
	}
	for _, d := range listed {
		if d.ID == cluster.id {
			return d.facts(), nil
		}
	}
	// The list may lag behind a new cluster.
	var d clusterDocument
	operation := "read the default security group of SKS cluster " + cluster.id
	err = c.send(ctx, cluster.zone, http.MethodGet, "/sks-cluster/"+cluster.id, nil, &d)
	switch {
	case cloudapi.IsMissing(err):
		return clusterFacts{}, cloudapi.Wrap(operation, cloudapi.BadAnswer("the cluster has a node pool but is not listed yet; try again"))
	case err != nil:
		return clusterFacts{}, cloudapi.Wrap(operation, err)
	case d.ID != cluster.id:
		return clusterFacts{}, cloudapi.WrongObject(operation)
	}
	return d.facts(), nil
}

// currentClusterVersion reads the version anew, because another resource may have upgraded the cluster during this apply.
func (c *Client) currentClusterVersion(ctx context.Context, cluster located) (string, error) {
	facts, err := c.getClusterFacts(cloudapi.WithoutEarlierReads(ctx), cluster)
	return facts.version, err
}

// groupsToAttach adds the cluster's default security group to the configured ones, if the pool has it.
// The nodes need it to reach each other. If it is missing it is not put back, since someone may have deleted it.
func (p *Pool) groupsToAttach(configured []string) []string {
	if !slices.Contains(p.SecurityGroups, p.DefaultGroup) || slices.Contains(configured, p.DefaultGroup) {
		return configured
	}
	groups := append(slices.Clone(configured), p.DefaultGroup)
	slices.Sort(groups)
	return groups
}

// GroupsToReport returns the pool's security groups without the cluster's default one, unless the user has listed it.
func (p *Pool) GroupsToReport(listed []string) []string {
	if slices.Contains(listed, p.DefaultGroup) {
		return p.SecurityGroups
	}
	return slices.DeleteFunc(slices.Clone(p.SecurityGroups), func(id string) bool { return id == p.DefaultGroup })
}
