package kubeapi

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
)

const (
	accessReviews = "selfsubjectaccessreviews"
	reviewsAtOnce = 16
)

// Permission is one verb on one resource, in all namespaces.
type Permission struct {
	Verb string
	// Group is empty for the core API.
	Group string
	// Resource may name a subresource, as "pods/eviction" does.
	Resource string
}

// String reads like "list deployments.apps".
func (p Permission) String() string {
	return p.Verb + " " + strings.TrimSuffix(p.Resource+"."+p.Group, ".")
}

// PlanPermissions are those that Read needs.
func PlanPermissions() []Permission { return onEveryCollection("list") }

// ApplyPermissions are all that the provider uses, those of a plan included.
func ApplyPermissions() []Permission {
	return append(onEveryCollection("list", "watch"),
		Permission{Verb: "get", Resource: "nodes"},
		Permission{Verb: "patch", Resource: "nodes"},
		Permission{Verb: "delete", Resource: "nodes"},
		Permission{Verb: "delete", Resource: "pods"},
		Permission{Verb: "create", Resource: "pods/eviction"},
		Permission{Verb: "patch", Group: "apps", Resource: "deployments"},
	)
}

// OptionalPermissions are for Events, and for the checks that name a service.
func OptionalPermissions() []Permission {
	return []Permission{{Verb: "create", Resource: "events"}, {Verb: "get", Resource: "services/proxy"}}
}

func onEveryCollection(verbs ...string) []Permission {
	var permissions []Permission
	for _, table := range newStore().tables() {
		for _, verb := range verbs {
			permissions = append(permissions, table.source().permission(verb))
		}
	}
	return permissions
}

func (from collection) permission(verb string) Permission {
	permission := Permission{Verb: verb, Resource: from.resource}
	if versioned, grouped := strings.CutPrefix(from.api, "/apis/"); grouped {
		permission.Group, _, _ = strings.Cut(versioned, "/")
	}
	return permission
}

// MissingVerbs asks the API server which of the permissions the credential lacks, and returns them in the order given.
func (c *Client) MissingVerbs(ctx context.Context, needs []Permission) ([]Permission, error) {
	allowed := make([]bool, len(needs))
	reviews, ctx := errgroup.WithContext(ctx)
	reviews.SetLimit(reviewsAtOnce)
	for i, need := range needs {
		reviews.Go(func() (err error) {
			allowed[i], err = c.allows(ctx, need)
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return nil, err
	}
	var missing []Permission
	for i, need := range needs {
		if !allowed[i] {
			missing = append(missing, need)
		}
	}
	return missing, nil
}

func (c *Client) allows(ctx context.Context, need Permission) (bool, error) {
	attributes := &authorizationv1.ResourceAttributes{Verb: need.Verb, Group: need.Group}
	attributes.Resource, attributes.Subresource, _ = strings.Cut(need.Resource, "/")
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: attributes}}
	var answer authorizationv1.SelfSubjectAccessReview
	if err := c.do(ctx, c.rest.Post().AbsPath(authorizationAPI).Resource(accessReviews).Body(review), &answer); err != nil {
		return false, fmt.Errorf("asking Kubernetes whether the credential may %s: %w", need, err)
	}
	return answer.Status.Allowed, nil
}

// ForbiddenError lists all that Read or Watch was not allowed to do. IsForbidden is true of it.
type ForbiddenError struct {
	Missing []Permission
	// first is the first refusal, which names the user.
	first error
}

func (e *ForbiddenError) Error() string {
	return fmt.Sprintf("the Kubernetes credential may not %s (%s)", strings.Join(each(e.Missing, (*Permission).String), ", "), e.first)
}

func (e *ForbiddenError) Unwrap() error { return e.first }

// forbidden gathers the refusals among the tables' errors, which come in the order of the tables. It is nil if there is none.
func forbidden(verb string, tables []anyTable, errs []error) error {
	first := slices.IndexFunc(errs, IsForbidden)
	if first < 0 {
		return nil
	}
	all := &ForbiddenError{first: errs[first]}
	for i, table := range tables {
		if IsForbidden(errs[i]) {
			all.Missing = append(all.Missing, table.source().permission(verb))
		}
	}
	return all
}

// ClusterRole returns the YAML of a role that grants exactly these permissions.
func ClusterRole(name string, permissions []Permission) string {
	var text strings.Builder
	fmt.Fprintf(&text, "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: %s\nrules:\n", name)
	for _, rule := range rulesOf(permissions) {
		fmt.Fprintf(&text, "  - apiGroups: [%q]\n    resources: [%s]\n    verbs: [%s]\n",
			rule.group, strings.Join(rule.resources, ", "), strings.Join(rule.verbs, ", "))
	}
	return text.String()
}

type rule struct {
	group            string
	resources, verbs []string
}

// rulesOf gives one rule to the resources of a group that have the same verbs.
func rulesOf(permissions []Permission) []rule {
	var rules []rule
	for _, permission := range permissions {
		var verbs []string
		for _, other := range permissions {
			if other.Group == permission.Group && other.Resource == permission.Resource {
				verbs = append(verbs, other.Verb)
			}
		}
		i := slices.IndexFunc(rules, func(r rule) bool { return r.group == permission.Group && slices.Equal(r.verbs, verbs) })
		switch {
		case i < 0:
			rules = append(rules, rule{group: permission.Group, resources: []string{permission.Resource}, verbs: verbs})
		case !slices.Contains(rules[i].resources, permission.Resource):
			rules[i].resources = append(rules[i].resources, permission.Resource)
		}
	}
	slices.SortStableFunc(rules, func(a, b rule) int { return strings.Compare(a.group, b.group) })
	return rules
}
