package exoscale

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

// getDefaultGroup returns an SKS cluster's default security group, or "" if it has none.
// It never guesses "", because an update would then take the group off the nodes.
func (c *Client) getDefaultGroup(ctx context.Context, cluster located) (string, error) {
	listed, err := c.clusters.Get(ctx, cluster.zone)
	if err != nil {
		return "", err
	}
	for _, d := range listed {
		if d.ID == cluster.id {
			return strings.ToLower(d.DefaultGroup), nil
		}
	}
	// The list may lag behind a new cluster.
	var d clusterDocument
	operation := "read the default security group of SKS cluster " + cluster.id
	err = c.send(ctx, cluster.zone, http.MethodGet, "/sks-cluster/"+cluster.id, nil, &d)
	switch {
	case cloudapi.IsMissing(err):
		return "", cloudapi.Wrap(operation, cloudapi.BadAnswer("the cluster has a node pool but is not listed yet; try again"))
	case err != nil:
		return "", cloudapi.Wrap(operation, err)
	case d.ID != cluster.id:
		return "", cloudapi.WrongObject(operation)
	}
	return strings.ToLower(d.DefaultGroup), nil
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
