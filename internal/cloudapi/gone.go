package cloudapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// Object is one object in a cloud, with the two ways to ask whether it exists.
// This file holds the only rule for "gone": a direct read and a list must agree.
//
// Neither is enough alone. A list can lag behind, and a 404 can come from a gateway or
// from one replica of the API. Scaleway also answers 403 for some objects that were deleted.
type Object[T any] struct {
	// Name is for messages, like `pool fr-par/1234`.
	Name string
	// Read asks for the object by its ID. It may return nil for an object that the API reports as deleted.
	Read func(context.Context) (*T, error)
	// Listed reports whether a list that is read now holds the object.
	Listed func(context.Context) (bool, error)
	// JustMade is set for an object so new that both answers may be late. They then have to agree for as long as a list can lag.
	JustMade bool
}

// Made remembers the objects that this process has just created, for Object.JustMade.
type Made struct{ at sync.Map }

// Note must follow a create.
func (m *Made) Note(id string) { m.at.Store(id, time.Now()) }

// Forget must come with a delete.
func (m *Made) Forget(id string) { m.at.Delete(id) }

// Recently reports an object that was created within the last minute.
func (m *Made) Recently(id string) bool {
	at, made := m.at.Load(id)
	return made && time.Since(at.(time.Time)) < time.Minute
}

// Find returns the object, or nil when it is gone. While the read and the list disagree it asks
// both again, for as long as a list can be expected to lag, and then returns an error.
func (o Object[T]) Find(ctx context.Context, waiter Waiter) (*T, error) {
	found, readErr := o.Read(ctx)
	if !IsMissing(readErr) {
		return found, readErr
	}
	firstPoll, listed := true, false
	agreed, err := waiter.within(ctx, "the API to agree on whether "+o.Name+" exists", func(ctx context.Context) (bool, error) {
		if !firstPoll {
			found, readErr = o.Read(ctx)
			if !IsMissing(readErr) {
				return true, readErr
			}
		}
		firstPoll = false
		var err error
		listed, err = o.Listed(ctx)
		return !listed && !o.JustMade, err
	})
	switch {
	case IsMissing(err):
		// The list was refused. That answer is not wrapped, for the same reason as in stillListed.
		return nil, fmt.Errorf("cannot tell whether %s still exists: %s", o.Name, err.Error())
	case err != nil:
		return nil, fmt.Errorf("cannot tell whether %s still exists: %w", o.Name, err)
	case !agreed && listed:
		return nil, stillListed{name: o.Name, answer: readErr}
	case readErr != nil:
		return nil, nil
	}
	return found, nil
}

// IgnoreIfGone returns nil in place of the error of a call about the object, if the call failed because the object is gone.
func (o Object[T]) IgnoreIfGone(ctx context.Context, waiter Waiter, callErr error) error {
	if !IsMissing(callErr) {
		return callErr
	}
	found, err := o.Find(ctx, waiter)
	if found != nil {
		return callErr
	}
	return err
}

// stillListed is a 404 or 403 for an object that the list holds. It does not wrap that answer,
// so that no caller can mistake it for a sign that the object is gone.
type stillListed struct {
	name   string
	answer error
}

func (e stillListed) Error() string {
	return fmt.Sprintf("%v\n\nThe API still lists %s, so it is not taken for deleted and may still be billed. "+
		"Check the key's permissions and the cloud's status page, then try again", e.answer, e.name)
}

// IsMissing reports an answer that may mean that an object is gone: the API's own 404, or a 403 that is not about a quota.
// Only Object can tell whether it does.
func IsMissing(err error) bool { return IsNotFound(err) || IsForbidden(err) }

// IsForbidden reports the API's own 403, unless it is a refusal for lack of quota.
func IsForbidden(err error) bool {
	api, ok := errors.AsType[*Error](err)
	return ok && api.Status == http.StatusForbidden && !api.garbled && !IsQuota(err)
}
