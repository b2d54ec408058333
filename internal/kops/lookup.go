package kops

import (
	"context"
	"fmt"
	"slices"

	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

// Scope is what one list covers. With no ProjectID, it covers every project that the key can read.
type Scope struct {
	Zone      scw.Zone
	ProjectID string
}

// projectFilter is the value for a list request.
func (s Scope) projectFilter() *string {
	if s.ProjectID == "" {
		return nil
	}
	return &s.ProjectID
}

func (s Scope) covers(projectID string) bool { return s.ProjectID == "" || s.ProjectID == projectID }

func (s Scope) listing(what string) string {
	if s.ProjectID == "" {
		return fmt.Sprintf("list the %s in %s", what, s.Zone)
	}
	return fmt.Sprintf("list the %s of project %s in %s", what, s.ProjectID, s.Zone)
}

// Lookup names an object, and the list that must omit it before a 404 or a 403 counts as "gone".
type Lookup struct {
	Ref
	projectID string
	freshness cloudapi.Freshness
}

// Lookup is for an object that is known to be in the scope's project.
func (s Scope) Lookup(id string) Lookup {
	return Lookup{Ref: Ref{Zone: s.Zone, ID: id}, projectID: s.ProjectID, freshness: cloudapi.Fresh}
}

// InAnyProject is for an object whose project is not known, such as one that a user named or attached by hand.
func (r Ref) InAnyProject() Lookup { return Scope{Zone: r.Zone}.Lookup(r.ID) }

// WithSharedList accepts the run's latest list, so that many missing objects cost one list between them.
// It is for a caller that has just read that list, or has just invalidated it by deleting the object.
func (l Lookup) WithSharedList() Lookup {
	l.freshness = cloudapi.Cached
	return l
}

func (l Lookup) scope() Scope { return Scope{Zone: l.Zone, ProjectID: l.projectID} }

// listedIn makes the Listed function of a cloudapi.Object from one of the shared lists.
func listedIn[T any](list *cloudapi.Shared[Scope, []T], at Lookup, idOf func(T) string) func(context.Context) (bool, error) {
	holds := func(ctx context.Context, freshness cloudapi.Freshness) (bool, error) {
		items, err := list.Read(ctx, at.scope(), freshness)
		return slices.ContainsFunc(items, func(item T) bool { return idOf(item) == at.ID }), err
	}
	return func(ctx context.Context) (bool, error) {
		listed, err := holds(ctx, at.freshness)
		if listed && at.freshness == cloudapi.Cached {
			// The cached list may be older than the deletion, and would never change by itself.
			return holds(ctx, cloudapi.Fresh)
		}
		return listed, err
	}
}
