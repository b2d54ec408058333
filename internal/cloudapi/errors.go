// Package cloudapi is what every call to a cloud needs: pacing, retries,
// paging, shared reads, waiting and errors that a user can act on.
package cloudapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Error is a failed exchange with an API.
type Error struct {
	// Status is 0 when no answer came.
	Status int
	// Type is Scaleway's error type, such as "not_found". Load balancer and Exoscale errors have none.
	Type      string
	Message   string
	RequestID string
	// unsent is set when the request never left this machine.
	unsent bool
	// garbled is set when an answer came that cannot be used.
	garbled bool
}

func (e *Error) Error() string {
	var facts []string
	if e.Status != 0 {
		facts = append(facts, strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Status, e.Type)))
	}
	if e.RequestID != "" {
		facts = append(facts, "request ID "+e.RequestID)
	}
	if len(facts) == 0 {
		return e.Message
	}
	return fmt.Sprintf("%s (%s)", e.Message, strings.Join(facts, ", "))
}

// BadAnswer reports an answer that claims success but cannot be used.
func BadAnswer(format string, args ...any) error {
	return &Error{garbled: true, Message: "unusable answer from the API: " + fmt.Sprintf(format, args...)}
}

// WrongObject reports an answer about another object than the one that the operation names.
func WrongObject(operation string) error {
	return Wrap(operation, BadAnswer("it is not the object that was asked for"))
}

// Wrap names the operation and its object, such as `delete pool "web"`, and
// drops the layers that SDKs put around an Error. It gives nil for nil.
func Wrap(operation string, err error) error {
	if err == nil {
		return nil
	}
	if api, ok := errors.AsType[*Error](err); ok {
		err = api
	}
	switch {
	case errors.Is(err, context.Canceled):
		err = fmt.Errorf("interrupted (%w)", context.Canceled)
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("timed out (%w)", context.DeadlineExceeded)
	}
	return fmt.Errorf("%s: %w", operation, err)
}

// IsNotFound reports the API's own 404. It does not mean that an object is gone: only Object can tell that.
func IsNotFound(err error) bool {
	api, ok := errors.AsType[*Error](err)
	return ok && api.Status == http.StatusNotFound && !api.garbled
}

// HasType reports a Scaleway error of one of the types.
func HasType(err error, types ...string) bool {
	api, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(types, api.Type)
}

// HasStatus reports an answer with one of the HTTP statuses.
func HasStatus(err error, statuses ...int) bool {
	api, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(statuses, api.Status)
}

// IsBusy reports Scaleway's refusal of a write to an object that is in the middle of another change.
func IsBusy(err error) bool { return HasType(err, "transient_state") }

// IsUncertain reports a failure after which a write may or may not have taken effect.
func IsUncertain(err error) bool {
	api, ok := errors.AsType[*Error](err)
	if !ok || api.unsent {
		return false
	}
	return api.Status == 0 || api.Status >= 500 || api.garbled && api.Status < 300
}

// IsTransient reports a failure that may pass by itself.
func IsTransient(err error) bool {
	api, ok := errors.AsType[*Error](err)
	return ok && (api.turnedAway() || IsUncertain(err))
}

// turnedAway reports a passing refusal that had no effect, so any call may be repeated.
func (e *Error) turnedAway() bool {
	return e.unsent || e.Status == http.StatusTooManyRequests || IsBusy(e)
}
