package kops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// The kinds of unfinished work that a plan tells apart, and one that two resources share.
const (
	WorkFinishCreation = "finish the creation"
	WorkCreateBalancer = "create the load balancer again, at the same address"
	WorkAwaitType      = "wait for a change of type to end"
	workRestoreNames   = "restore the name and tags that kops looks for"
)

// Owned is what state knows of a resource that is one object.
type Owned struct {
	Cluster
	// ID is empty before the object is made.
	ID    string
	Owner string
}

func (o Owned) ref() Ref { return Ref{Zone: o.Zone, ID: o.ID} }

func (o Owned) lookup() Lookup { return o.Lookup(o.ID) }

// foreign reports an object that another resource has marked. One with no token has been imported.
func (o Owned) foreign(tags []string) bool { return ownership.FromTags(tags).Foreign(o.Owner) }

func (o Owned) stamped(tags []string) bool {
	return o.Owner != "" && ownership.FromTags(tags).Owner == o.Owner
}

func takenOver(what string, tags []string) error {
	return ownership.TakenOver{What: what, Owner: ownership.FromTags(tags).Owner}
}

func beingCreated(tags []string) bool { return ownership.FromTags(tags).Creating }

func errChangedSincePlan(what string) error {
	return fmt.Errorf("%s was deleted or taken over after this plan was made, so nothing was changed; plan again", what)
}

// claim keeps two resources of one run from adopting each other's unfinished object.
func (s *Service) claim(scope Scope, attribute, what string) (release func(), err error) {
	if release, err = s.Claims.Claim(fmt.Sprint(scope, what), what); err != nil {
		return nil, problem.Errorf(attribute, "Two resources have one name", "Another resource of this apply is creating %s. Remove one of the two.", what)
	}
	return release, nil
}

func errTaken(attribute, what, resourceType, importID string) error {
	return problem.Errorf(attribute, "The name is taken",
		"There is already %s, and this resource did not create it. To manage it from here, run:\n\n  terraform import %s.<name> %s\n\n"+
			"kops fixes the name, so a replacement that keeps it cannot use create_before_destroy.", what, resourceType, importID)
}

// sole makes sure that one object, and no twin of it, stands under a name that the API does not keep unique.
type sole[T any] struct {
	waiter cloudapi.Waiter
	what   string
	id     func(*T) string
	// list gives the objects under the name, oldest first, each confirmed by a direct read.
	list func(context.Context) ([]*T, error)
	// taken gives an error for an object that is neither ours nor the leftover of an unfinished create.
	taken func(*T) error
	// justMade knows the object of a create whose answer was lost.
	justMade func(*T) bool
	// fits reports whether a leftover can become the wanted object. Nil accepts all.
	fits   func(*T) bool
	create func(context.Context) (*T, error)
	remove func(context.Context, *T) error
}

// obtain adopts a leftover or creates the object. With an error, it gives the object if it made one that is still there.
func (s sole[T]) obtain(ctx context.Context) (*T, error) {
	// The same apply may be about to destroy the object that has the name, as after a change of a for_each key.
	var listed []*T
	_, err := s.waiter.Appears(ctx, func(ctx context.Context) (free bool, err error) {
		listed, err = s.list(ctx)
		return !slices.ContainsFunc(listed, func(other *T) bool { return s.taken(other) != nil }), err
	})
	if err != nil {
		return nil, err
	}
	if kept, err := s.keepOne(ctx, listed, nil); kept != nil || err != nil {
		return kept, err
	}
	made, err := s.createOnce(ctx)
	if err != nil {
		return made, err
	}
	// A list that shows the new object also shows any older twin that it was late with.
	err = s.waiter.Until(ctx, func(ctx context.Context) (pending string, err error) {
		if listed, err = s.list(ctx); !slices.ContainsFunc(listed, s.is(made)) {
			pending = s.what + " to be listed"
		}
		return pending, err
	})
	if err != nil {
		return made, err
	}
	return s.keepOne(ctx, listed, made)
}

func (s sole[T]) is(object *T) func(*T) bool {
	return func(other *T) bool { return object != nil && s.id(other) == s.id(object) }
}

// keepOne keeps the oldest object that fits. made is the one that this run created, if any.
func (s sole[T]) keepOne(ctx context.Context, listed []*T, made *T) (*T, error) {
	for _, other := range listed {
		taken := s.taken(other)
		if taken == nil || s.is(made)(other) {
			continue
		}
		if made != nil {
			if err := s.remove(ctx, made); err != nil {
				return made, fmt.Errorf("%w\n\nRemoving the second one failed: %w", taken, err)
			}
		}
		return nil, taken
	}
	kept := pick.First(listed, func(object *T) bool { return s.fits == nil || s.fits(object) })
	for _, other := range listed {
		if s.is(kept)(other) {
			continue
		}
		if err := s.remove(ctx, other); err != nil {
			return made, err
		}
	}
	if kept == nil && made != nil {
		return nil, cloudapi.BadAnswer("%s is not as it was asked for", s.what)
	}
	return kept, nil
}

func (s sole[T]) createOnce(ctx context.Context) (made *T, err error) {
	landed := func(ctx context.Context) (bool, error) {
		listed, err := s.list(ctx)
		made = pick.First(listed, s.justMade)
		return made != nil, err
	}
	create := func(ctx context.Context) error {
		object, err := s.create(ctx)
		switch {
		case err != nil:
			return err
		case object == nil || s.id(object) == "":
			return cloudapi.Wrap("create "+s.what, cloudapi.BadAnswer("it lacks the object"))
		}
		made = object
		return nil
	}
	err = s.waiter.WhileBusy(ctx, func() error { return s.waiter.WriteOnce(ctx, create, landed) })
	if made == nil && ctx.Err() != nil && (errors.Is(err, ctx.Err()) || cloudapi.IsUncertain(err)) {
		// The create was cut off. What is not in state would outlive a destroy, so this wait outlasts Ctrl-C.
		cleanup, cancel := cloudapi.Cleanup(ctx)
		defer cancel()
		_, _ = s.waiter.Appears(cleanup, landed) // failing that, its mark lets the next create find it
	}
	return made, err
}
