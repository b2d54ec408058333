package core

import (
	"fmt"
	"net/http"
)

// Error is an answer other than success. Any other error from a handler is a 500.
type Error struct {
	Status int
	// Body is sent as JSON. Nil sends an empty body.
	Body any
}

func (e *Error) Error() string { return fmt.Sprintf("status %d: %+v", e.Status, e.Body) }

// ErrorBody has the fields of all of Scaleway's typed errors.
type ErrorBody struct {
	Type         string `json:"type,omitempty"`
	Message      string `json:"message"`
	Resource     string `json:"resource,omitempty"`
	ResourceID   string `json:"resource_id,omitempty"`
	CurrentState string `json:"current_state,omitempty"`
	Precondition string `json:"precondition,omitempty"`
	HelpMessage  string `json:"help_message,omitempty"`
	Method       string `json:"method,omitempty"`
	Reason       string `json:"reason,omitempty"`
	Details      any    `json:"details,omitempty"`
}

// Argument is one detail of an invalid_arguments error.
type Argument struct {
	Name   string `json:"argument_name"`
	Reason string `json:"reason"`
	Help   string `json:"help_message"`
}

// Message is an untyped error, as the load balancer API and Exoscale give.
func Message(status int, format string, args ...any) error {
	return &Error{status, ErrorBody{Message: fmt.Sprintf(format, args...)}}
}

// InvalidArguments is a 400 with the given details.
func InvalidArguments(details ...Argument) error {
	return &Error{http.StatusBadRequest, ErrorBody{Type: "invalid_arguments", Message: "invalid argument(s)", Details: details}}
}

// Invalid is a 400 for one argument that breaks a constraint.
func Invalid(argument, format string, args ...any) error {
	return InvalidArguments(Argument{argument, "constraint", fmt.Sprintf(format, args...)})
}

// Required is a 400 for missing arguments.
func Required(arguments ...string) error {
	var details []Argument
	for _, name := range arguments {
		details = append(details, Argument{name, "required", "required key not provided"})
	}
	return InvalidArguments(details...)
}

// Unauthenticated is a 401.
func Unauthenticated(reason string) error {
	return &Error{http.StatusUnauthorized, ErrorBody{Type: "denied_authentication", Message: "authentication is denied", Method: "api_key", Reason: reason}}
}

// PermissionsDenied is a 403.
func PermissionsDenied(resource, action string) error {
	details := []map[string]string{{"resource": resource, "action": action}}
	return &Error{http.StatusForbidden, ErrorBody{Type: "permissions_denied", Message: "insufficient permissions", Details: details}}
}

// NotFound is a typed 404.
func NotFound(resource, id string) error {
	return &Error{http.StatusNotFound, ErrorBody{Type: "not_found", Message: "resource is not found", Resource: resource, ResourceID: id}}
}

// Gone returns notFound, or the 403 that takes its place in the GoneStatus mode.
func (w *World) Gone(resource string, notFound error) error {
	if w.Modes.GoneStatus == Gone403 {
		return PermissionsDenied(resource, "read")
	}
	return notFound
}

// TransientState is a 409.
func TransientState(resource, id, state string) error {
	return &Error{http.StatusConflict, ErrorBody{Type: "transient_state", Message: "resource is in a transient state", Resource: resource, ResourceID: id, CurrentState: state}}
}

// PreconditionFailed is a 412.
func PreconditionFailed(precondition, help string) error {
	return &Error{http.StatusPreconditionFailed, ErrorBody{Type: "precondition_failed", Message: "precondition is not respected", Precondition: precondition, HelpMessage: help}}
}

// Locked is the refusal to change a locked object. Its status is a guess.
func Locked(resource, id string) error {
	return &Error{http.StatusForbidden, ErrorBody{Type: "locked", Message: "resource is locked", Resource: resource, ResourceID: id}}
}

// QuotasExceeded is a 403.
func QuotasExceeded(resource string, quota, current int) error {
	type detail struct {
		Resource string `json:"resource"`
		Quota    int    `json:"quota"`
		Current  int    `json:"current"`
	}
	return &Error{http.StatusForbidden, ErrorBody{Type: "quotas_exceeded", Message: "quota(s) exceeded for this resource", Details: []detail{{resource, quota, current}}}}
}

// OutOfStock is a 412.
func OutOfStock(resource string) error {
	return &Error{http.StatusPreconditionFailed, ErrorBody{Type: "out_of_stock", Message: "resource is out of stock", Resource: resource}}
}

// Refusal describes a refused call whose real status no recording shows.
type Refusal struct {
	// Resource, ID and State name what is in the way.
	Resource, ID, State string
	// Argument is blamed in the 400 form. It defaults to Resource + "_id".
	Argument string
	// Precondition is named in the 412 form. It defaults to resource_still_in_use.
	Precondition string
	Help         string
}

// Refuse words a refusal as a 400, 409 or 412, as the RefusalStatus mode says.
func (w *World) Refuse(r Refusal) error {
	status := w.Modes.RefusalStatus
	if status == RefusalVary {
		status = []RefusalStatus{Refusal400, Refusal409, Refusal412}[w.Rand.IntN(3)]
	}
	return r.WithStatus(status)
}

// WithStatus words the refusal as a 400, 409 or 412.
func (r Refusal) WithStatus(status RefusalStatus) error {
	if r.Argument == "" {
		r.Argument = r.Resource + "_id"
	}
	if r.Precondition == "" {
		r.Precondition = "resource_still_in_use"
	}
	switch status {
	case Refusal400:
		return Invalid(r.Argument, "%s", r.Help)
	case Refusal409:
		return TransientState(r.Resource, r.ID, r.State)
	default:
		return PreconditionFailed(r.Precondition, r.Help)
	}
}
