package exoscale

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"

	v3 "github.com/exoscale/egoscale/v3"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// InstanceQuota is the quota that counts instances.
const InstanceQuota = "instance"

// Type is an instance type.
type Type struct {
	ID, Family, Size string
	// Memory is in bytes.
	CPUs, Memory, GPUs int64
	Zones              []string
	Authorized         bool
}

// Name is family.size.
func (t Type) Name() string { return t.Family + "." + t.Size }

// AllowedOnSKS rules out the sizes below small, which are too small for a node.
func (t Type) AllowedOnSKS() bool { return t.Memory >= 2<<30 }

// In reports whether the zone has the type. One that names no zones is taken to be everywhere.
func (t Type) In(zone string) bool { return t.Zones == nil || slices.Contains(t.Zones, zone) }

// TypeName gives a type's one spelling: family.size in lower case. A bare size is of the standard family.
func TypeName(text string) string {
	name := strings.ToLower(strings.TrimSpace(text))
	// A type that the catalog has forgotten goes by its ID.
	if name != "" && !strings.Contains(name, ".") && CheckID(name) != nil {
		return "standard." + name
	}
	return name
}

// SameType reports whether two spellings name one type.
func SameType(a, b string) bool { return TypeName(a) == TypeName(b) }

// Types gives all types, whatever their zones, the smallest first.
func (c *Client) Types(ctx context.Context, zone string) ([]Type, error) {
	return c.types.Get(ctx, zone)
}

// DescribeTypeChange says what may keep pods from fitting on a new type. It is only advice, so a failed read returns "".
func (c *Client) DescribeTypeChange(ctx context.Context, zone, from, to string) string {
	before, errBefore := c.findType(ctx, zone, from)
	after, errAfter := c.findType(ctx, zone, to)
	if errBefore != nil || errAfter != nil {
		return ""
	}
	return after.capacity().DescribeChangeFrom(before.capacity())
}

func (t Type) capacity() scaling.Capacity {
	return scaling.Capacity{CPUs: t.CPUs, Memory: t.Memory, GPUs: t.GPUs}
}

func typeFrom(t *v3.InstanceType) Type {
	out := Type{
		ID: string(t.ID), Family: strings.ToLower(string(t.Family)), Size: strings.ToLower(string(t.Size)),
		CPUs: t.Cpus, Memory: t.Memory, GPUs: t.Gpus, Authorized: t.Authorized == nil || *t.Authorized,
	}
	if t.Zones != nil {
		out.Zones = make([]string, len(t.Zones))
		for i, zone := range t.Zones {
			out.Zones[i] = string(zone)
		}
		slices.Sort(out.Zones)
	}
	return out
}

func (c *Client) listTypes(ctx context.Context, zone string) ([]Type, error) {
	answer, err := c.in(zone).ListInstanceTypes(ctx)
	if err == nil && len(answer.InstanceTypes) == 0 {
		err = cloudapi.BadAnswer("it holds no types")
	}
	if err != nil {
		return nil, cloudapi.Wrap("list the instance types of "+zone, err)
	}
	types := make([]Type, len(answer.InstanceTypes))
	for i := range answer.InstanceTypes {
		types[i] = typeFrom(&answer.InstanceTypes[i])
	}
	slices.SortFunc(types, func(a, b Type) int {
		return cmp.Or(cmp.Compare(a.GPUs, b.GPUs), cmp.Compare(a.CPUs, b.CPUs), cmp.Compare(a.Memory, b.Memory), cmp.Compare(a.Name(), b.Name()))
	})
	return types, nil
}

func (c *Client) getType(ctx context.Context, at located) (Type, error) {
	answer, err := c.in(at.zone).GetInstanceType(ctx, v3.UUID(at.id))
	if err != nil {
		return Type{}, cloudapi.Wrap("read instance type "+at.id, err)
	}
	return typeFrom(answer), nil
}

// typeName names a type that is in use, even one that is no longer listed.
func (c *Client) typeName(ctx context.Context, zone, id string) (string, error) {
	if id == "" {
		return "", nil
	}
	types, err := c.Types(ctx, zone)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(types, func(t Type) bool { return t.ID == id }); i >= 0 {
		return types[i].Name(), nil
	}
	unlisted, err := c.unlistedTypes.Get(ctx, located{zone, id})
	if cloudapi.IsMissing(err) {
		return id, nil
	}
	return unlisted.Name(), err
}

// NameWithdrawnType gives a pool's type its name back once the catalog has forgotten it and only its ID is left.
// If the name that the user knows has left the catalog too, the two are taken for the same type.
// Otherwise every member would look outdated, and be due for replacement by a type that does not exist.
func (c *Client) NameWithdrawnType(ctx context.Context, pool *Pool, name string) error {
	id := pool.Machine.Type
	if name == "" || CheckID(id) != nil {
		return nil
	}
	types, err := c.Types(ctx, pool.Zone)
	if err != nil || slices.ContainsFunc(types, func(t Type) bool { return t.Name() == name }) {
		return err
	}
	pool.Machine.Type = name
	for i := range pool.Members {
		if pool.Members[i].Type == id {
			pool.Members[i].Type = name
		}
	}
	return nil
}

// findType gives a problem for a name that no type has.
func (c *Client) findType(ctx context.Context, zone, name string) (Type, error) {
	types, err := c.Types(ctx, zone)
	if err != nil {
		return Type{}, err
	}
	var found *Type
	for _, t := range types {
		if t.Name() == TypeName(name) && (found == nil || t.Authorized && t.In(zone)) {
			found = &t
		}
	}
	if found == nil {
		return Type{}, problem.Errorf("instance_type", "Unknown instance type", "Exoscale has no type %q. %s", name, suggest(types, zone, name))
	}
	return *found, nil
}

func suggest(types []Type, zone, name string) string {
	var usable []string
	for _, t := range types {
		if t.Authorized && t.In(zone) {
			usable = append(usable, t.Name())
		}
	}
	return fmt.Sprintf("The nearest in %s are: %s.", zone, strings.Join(catalog.Nearest(TypeName(name), usable), ", "))
}

// checkType gives a problem, as its error, for a type that cannot be used in the zone.
func (c *Client) checkType(ctx context.Context, zone, name string) error {
	t, err := c.findType(ctx, zone, name)
	if err != nil {
		return err
	}
	types, err := c.Types(ctx, zone)
	switch {
	case err != nil:
		return err
	case !t.In(zone):
		return problem.Errorf("instance_type", "The type is not in the zone", "%s is offered in %q, and not in %s. %s", t.Name(), t.Zones, zone, suggest(types, zone, name))
	case !t.Authorized:
		return problem.Errorf("instance_type", "The type is not allowed", "This organization may not use %s until Exoscale's support enables it. %s", t.Name(), suggest(types, zone, name))
	}
	return nil
}

func (c *Client) getTemplate(ctx context.Context, at located) (*v3.Template, error) {
	template, err := c.in(at.zone).GetTemplate(ctx, v3.UUID(at.id))
	return template, cloudapi.Wrap("read template "+at.id, err)
}

// checkTemplate gives a problem, as its error, for a template that is missing or larger than the disk.
func (c *Client) checkTemplate(ctx context.Context, zone, id string, diskGiB int64) error {
	template, err := c.templates.Get(ctx, located{zone, id})
	switch {
	case cloudapi.IsNotFound(err):
		return problem.Errorf("template_id", "Unknown template", "%s has no template %s. A template belongs to one zone: look it up in this one.", zone, id)
	case cloudapi.HasStatus(err, http.StatusForbidden):
		return nil // a key may manage pools without reading templates
	case err != nil:
		return err
	case diskGiB > 0 && template.Size > diskGiB*catalog.GiB:
		return problem.Errorf("disk_size", "The disk is too small", "Template %q needs %d GiB. Raise disk_size to that.", template.Name, (template.Size+catalog.GiB-1)/catalog.GiB)
	}
	return nil
}

// Quota is one of the organization's limits.
type Quota struct {
	Resource string
	// Limit is negative when there is none. Zero allows nothing.
	Limit, Usage int64
}

// Headroom is how much more may be used, unless there is no limit.
func (q Quota) Headroom() (room int64, limited bool) { return max(q.Limit-q.Usage, 0), q.Limit >= 0 }

// Quotas gives the organization's quotas by name. They cover all zones.
func (c *Client) Quotas(ctx context.Context, zone string) ([]Quota, error) {
	return c.quotas.Get(ctx, zone)
}

func (c *Client) listQuotas(ctx context.Context, zone string) ([]Quota, error) {
	answer, err := c.in(zone).ListQuotas(ctx)
	if err != nil {
		return nil, cloudapi.Wrap("list the quotas", err)
	}
	quotas := make([]Quota, len(answer.Quotas))
	for i, q := range answer.Quotas {
		quotas[i] = Quota{Resource: q.Resource, Limit: q.Limit, Usage: q.Usage}
	}
	slices.SortFunc(quotas, func(a, b Quota) int { return cmp.Compare(a.Resource, b.Resource) })
	return quotas, nil
}

// CheckQuota warns at attribute when the instance quota has no room for more. advice is a second way out.
func (c *Client) CheckQuota(ctx context.Context, zone string, more int, attribute, advice string) ([]problem.Problem, error) {
	if more <= 0 {
		return nil, nil
	}
	quotas, err := c.Quotas(ctx, zone)
	if cloudapi.HasStatus(err, http.StatusForbidden) {
		return nil, nil // a key may manage pools without reading quotas
	}
	for _, q := range quotas {
		if room, limited := q.Headroom(); q.Resource == InstanceQuota && limited && room < int64(more) {
			return []problem.Problem{problem.Warnf(attribute, "The instance quota is too low",
				"The pool may need %d more, and the organization's quota of %d, with %d in use, has room for %d. Ask Exoscale to raise it, or %s.", more, q.Limit, q.Usage, room, advice)}, nil
		}
	}
	return nil, err
}
