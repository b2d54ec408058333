package kopsgroup

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kopsglue"
)

// parseImportID returns the identity that an import ID spells.
func parseImportID(text string) (map[string]string, error) {
	parts := strings.Split(strings.TrimSpace(text), "/")
	if len(parts) == 3 {
		parts = append(parts, "")
	}
	if len(parts) != 4 || scaleway.CheckZone(parts[0]) != nil || parts[1] == "" || parts[2] == "" || parts[3] != "" && !scaleway.IsUUID(parts[3]) {
		return nil, fmt.Errorf("%q is not an import ID; write <zone>/<cluster name>/<group name>, "+
			"and then /<project uuid> if that is not the provider's", text)
	}
	return map[string]string{"zone": parts[0], "cluster_name": parts[1], "name": parts[2], "project_id": parts[3]}, nil
}

func (c cloud) Import(ctx context.Context, id string, identity map[string]string) (_ found, err error) {
	if id != "" {
		identity, err = parseImportID(id)
	} else if identity["zone"] != "" {
		err = scaleway.CheckZone(identity["zone"])
	}
	if err != nil {
		return found{}, err
	}
	all, err := c.List(ctx, identity)
	if err != nil {
		return found{}, err
	}
	var names []string
	for _, candidate := range all {
		if candidate.Title == identity["name"] {
			return candidate, nil
		}
		names = append(names, candidate.Title)
	}
	return found{}, fmt.Errorf("no server is tagged as a member of group %q of cluster %q, whose groups are %q. "+
		"Check the names, the zone and the project. A group with no servers needs no import", identity["name"], identity["cluster_name"], names)
}

func (c cloud) List(ctx context.Context, filters map[string]string) (all []found, err error) {
	cluster, err := kopsglue.PlaceOf(filters).Cluster(c.account.Defaults)
	if err != nil {
		return nil, err
	}
	refs, err := c.account.Groups.Refs(ctx, cluster)
	for _, ref := range refs {
		all = append(all, found{Title: ref.Name, Seed: func(ctx context.Context, m *model) error {
			g, err := c.account.Groups.Import(ctx, ref)
			if err == nil {
				m.adopt(g)
			}
			return err
		}})
	}
	return all, err
}
