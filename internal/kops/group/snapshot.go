package group

import (
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Snapshot is what a plan, and the next refresh, need to know of a group.
type Snapshot struct {
	scaling.Snapshot[Machine]
	// Rolling is set while a rollout is unfinished.
	Rolling   bool   `json:"rolling,omitempty"`
	ProjectID string `json:"project_id"`
	// Organization is empty if the group has no members.
	Organization   string   `json:"organization_id,omitempty"`
	SecurityGroups []string `json:"security_groups"`
	// UserData is for Ref.UserData.
	UserData map[string]string `json:"user_data"`
	// HalfBuilt holds IDs. It is nil when that is not known.
	HalfBuilt []string `json:"half_built"`
}

// Snapshot puts half-built members in no group, since they are built anew whatever they are made of. tags are those of Unfinished.
func (g *Group) Snapshot(tags []string) Snapshot {
	snapshot := Snapshot{Rolling: g.progress() != nil, ProjectID: g.Ref.Cluster.ProjectID, UserData: map[string]string{}, HalfBuilt: []string{}}
	for _, m := range g.Members {
		if m.halfBuilt() {
			snapshot.HalfBuilt = append(snapshot.HalfBuilt, m.ID)
			continue
		}
		snapshot.Add(m.Machine, m.standing())
		snapshot.Organization = m.Organization
		if !slices.Contains(snapshot.SecurityGroups, m.SecurityGroupID()) {
			snapshot.SecurityGroups = append(snapshot.SecurityGroups, m.SecurityGroupID())
		}
		if m.marks.userData == "" {
			snapshot.UserData[m.ID] = m.Machine.UserData
		}
	}
	snapshot.Sum(len(g.Members), g.progress(), g.Unfinished(tags))
	return snapshot
}

// AssumedSnapshot stands in for a lost one: count running members of the machine last applied.
func AssumedSnapshot(applied Template, count int) Snapshot {
	return Snapshot{Snapshot: scaling.Uniform(Machine{
		NodeType: applied.NodeType, ImageID: applied.ImageID, ImageLabel: applied.imageLabel(), RootType: applied.RootType, RootGB: applied.RootGB,
		Dynamic: applied.PublicIP == DynamicIP, Flexible: applied.PublicIP == FlexibleIP, NetworkIDs: strings.Fields(applied.NetworkID),
		PlacementGroupID: applied.PlacementGroupID, UserData: applied.UserData.mark(), Triggers: ownership.Digest(applied.Triggers),
	}, count)}
}

// Built returns those of the servers last seen that were complete, for Ref.Built.
func (s Snapshot) Built(servers []string) []string {
	return pick.Where(servers, func(id string) bool { return s.HalfBuilt != nil && !slices.Contains(s.HalfBuilt, id) })
}

// AnyRunning reports whether a member runs.
func (s Snapshot) AnyRunning() bool {
	return slices.ContainsFunc(s.Groups, func(group scaling.Group[Machine]) bool { return group.Running > 0 })
}
