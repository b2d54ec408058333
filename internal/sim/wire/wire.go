// Package wire holds the conventions that Scaleway's products
// share: look-ups, filters, ordering, projects and empty lists.
package wire

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// DefaultZone is where a test control puts an object when it is given no zone.
const DefaultZone = "fr-par-1"

// Strings copies a list, and turns null into [] as the APIs do.
func Strings(s []string) []string { return append([]string{}, s...) }

// Set applies an optional field of an update.
func Set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// Where keeps the items that keep accepts, in a new slice.
func Where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Map converts each item. Its result is never nil.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Project checks the project that a create call names. None means the key's default one.
func Project(argument, id string) (string, error) {
	if id != "" && !core.IsUUID(id) {
		return "", core.Invalid(argument, "not a valid UUID")
	}
	return cmp.Or(id, core.ProjectID), nil
}

// DerivedID is a UUID that depends only on parts, for objects that need no storing.
func DerivedID(parts ...string) string {
	id := uuid.NewSHA1(uuid.Nil, []byte(strings.Join(parts, "/")))
	id[6] = id[6]&0x0f | 0x40
	return id.String()
}

// MAC is the lower-case hardware address, under a prefix such as "02:00", of the object with this UUID.
func MAC(prefix, id string) string {
	return fmt.Sprintf("%s:%s:%s:%s:%s", prefix, id[:2], id[2:4], id[4:6], id[6:8])
}

// Filter reads the filters of a list call. Each method accepts everything when its parameter is absent.
type Filter struct{ *core.Request }

// Is compares exactly. The SDK's placeholders for an unset enum count as absent.
func (f Filter) Is(name, value string) bool {
	want := f.Query.Get(name)
	return want == "" || want == "unknown" || strings.HasPrefix(want, "unknown_") || want == value
}

// Bool compares a flag.
func (f Filter) Bool(name string, value bool) bool { return f.Is(name, strconv.FormatBool(value)) }

// Contains matches any part of value, in any case.
func (f Filter) Contains(name, value string) bool {
	return strings.Contains(strings.ToLower(value), strings.ToLower(f.Query.Get(name)))
}

// Any matches when a repeated parameter has one of values.
func (f Filter) Any(name string, values ...string) bool {
	return !f.Query.Has(name) || Overlap(f.Query[name], values)
}

// Owner applies project_id and organization_id.
func (f Filter) Owner(project string) bool {
	return f.Is("project_id", project) && f.Is("organization_id", core.OrganizationID)
}

// Overlap reports whether the lists share an item.
func Overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}

// Order sorts items, given oldest first, as an order such as name_desc or created_at_asc asks.
func Order[T any](items []T, order string, name func(T) string) []T {
	if strings.HasPrefix(order, "name_") {
		slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(name(a), name(b)) })
	}
	if strings.HasSuffix(order, "_desc") {
		slices.Reverse(items)
	}
	return items
}

// List answers with one page of items under key, beside total_count.
func List[T, U any](r *core.Request, key string, items []T, render func(T) U) (any, error) {
	page, err := core.Page(r, items)
	return map[string]any{key: Map(page, render), "total_count": len(items)}, err
}

// Same is the render function of an object that is stored in its wire form.
func Same[T any](item T) T { return item }

// With looks up the zonal object that the route names, and passes it to h.
func With[T any](find func(zone, id string) (*T, error), h func(*core.Request, *T) (any, error)) core.Handler {
	return func(r *core.Request) (any, error) {
		object, err := find(r.Zone(), r.ID())
		if err != nil {
			return nil, err
		}
		return h(r, object)
	}
}
