// Package cloudapi is what every call to a cloud needs: pacing, retries,
// paging, shared reads, waiting and errors that a user can act on.
package cloudapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Error is a failed exchange with an API.
type Error struct {
	// Status is 0 when no answer came.
	Status int
	// Type is Scaleway's error type, such as "not_found". Load balancer and Exoscale errors have none.
	Type string
	// Resource is the kind of object that a Scaleway error is about.
	Resource  string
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

// IsNotFound reports the API's own 404. With resources given, it must name one of
// them: a 404 can also be a gateway's, or about something the request refers to.
// Give none only for an API whose 404s have no type, and confirm by a list.
func IsNotFound(err error, resources ...string) bool {
	api, ok := errors.AsType[*Error](err)
	if !ok || api.Status != http.StatusNotFound || api.garbled {
		return false
	}
	return len(resources) == 0 || api.Type == "unknown_resource" && api.Resource == "" || slices.Contains(resources, api.Resource)
}

// IgnoreGone drops the error of a call about an object that no longer exists. See IsNotFound.
func IgnoreGone(err error, resources ...string) error {
	if IsNotFound(err, resources...) {
		return nil
	}
	return err
}

// HasType reports a Scaleway error of one of the types.
func HasType(err error, types ...string) bool {
	api, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(types, api.Type)
}

// IsQuota reports a refusal for lack of quota. Exoscale's has no type, only words.
func IsQuota(err error) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), "quota")
}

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
	return e.unsent || e.Status == http.StatusTooManyRequests || e.Type == "transient_state"
}

// errorBody is the union of Scaleway's and Exoscale's error shapes.
type errorBody struct {
	Type         string              `json:"type"`
	Message      string              `json:"message"`
	Title        string              `json:"title"`
	Detail       string              `json:"detail"`
	Resource     string              `json:"resource"`
	ResourceID   string              `json:"resource_id"`
	CurrentState string              `json:"current_state"`
	HelpMessage  string              `json:"help_message"`
	Reason       string              `json:"reason"`
	Fields       map[string][]string `json:"fields"`
	Details      []errorDetail       `json:"details"`
	Errors       []errorDetail       `json:"errors"`
}

type errorDetail struct {
	ArgumentName string `json:"argument_name"`
	Reason       string `json:"reason"`
	HelpMessage  string `json:"help_message"`
	Message      string `json:"message"`
	Detail       string `json:"detail"`
	Action       string `json:"action"`
	Resource     string `json:"resource"`
	Quota        *int64 `json:"quota"`
	Current      int64  `json:"current"`
}

func (d errorDetail) String() string {
	if d.Quota != nil {
		return fmt.Sprintf("quota %s is %d, with %d in use", d.Resource, *d.Quota, d.Current)
	}
	return join(" ", d.Action, d.Resource, join(": ", d.ArgumentName, d.Reason, d.HelpMessage, d.Message, d.Detail))
}

const maxMessageLength = 1000

func parseError(resp *http.Response, raw []byte) *Error {
	e := &Error{Status: resp.StatusCode, RequestID: resp.Header.Get("X-Request-Id"), Message: http.StatusText(resp.StatusCode)}
	var body errorBody
	err := json.Unmarshal(raw, &body)
	if _, oddField := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !oddField && len(raw) > 0 {
		// A proxy's error page says nothing about the object, even with status 404.
		e.garbled = true
		e.Message += ", in an answer that is not the API's JSON"
		return e
	}
	parts := []string{body.Message, body.Title, body.Detail, join(" ", body.Resource, body.ResourceID, body.CurrentState), body.Reason, body.HelpMessage}
	for _, detail := range slices.Concat(body.Details, body.Errors) {
		parts = append(parts, detail.String())
	}
	for _, field := range slices.Sorted(maps.Keys(body.Fields)) {
		parts = append(parts, field+": "+strings.Join(body.Fields[field], ", "))
	}
	if message := join("; ", parts...); message != "" {
		e.Message = message
	}
	e.Type, e.Resource = body.Type, body.Resource
	// A load balancer's 404 names the kind only in its message, such as "lbs not Found".
	if kind, named := strings.CutSuffix(strings.ToLower(body.Message), " not found"); named && e.Type == "" && e.Resource == "" {
		e.Resource = kind
	}
	return e
}

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
