package cloudapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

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
	e.Type = body.Type
	// The Instance API has an older form of the quota error, which only its fixed message tells apart.
	if body.Type == "invalid_request_error" && strings.HasPrefix(strings.ToLower(body.Message), "quota exceeded for this resource") {
		e.Type = quotaType
	}
	return e
}

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
