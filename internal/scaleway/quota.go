package scaleway

import (
	"context"
	"slices"
	"strings"

	iam "github.com/scaleway/scaleway-sdk-go/api/iam/v1alpha1"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// WarnOfServerQuota returns a warning if a rollout needs more servers of a type than the organization may have. Scaleway
// tells limits but no usage, so other servers are not counted. It is only advice, so a failed read returns none.
func (c *Client) WarnOfServerQuota(ctx context.Context, organization, nodeType string, needed int, advice string) []problem.Problem {
	if organization == "" {
		return nil
	}
	quotas, _ := List(ctx, "list the quotas", iam.NewAPI(c.SDK).ListQuota,
		func(page *int32, size *uint32) *iam.ListQuotaRequest {
			return &iam.ListQuotaRequest{OrganizationID: organization, Page: page, PageSize: size}
		},
		func(r *iam.ListQuotaResponse) ([]*iam.Quotum, int) { return r.Quota, int(r.TotalCount) },
		func(quota *iam.Quotum) string { return quota.Name })
	for _, quota := range quotas {
		for _, limit := range quota.Limits {
			if limitsType(quota.Name, nodeType) && limit.Global != nil && limit.Limit != nil && int(*limit.Limit) < needed {
				return []problem.Problem{problem.Warnf("rollout", "The quota of "+InstanceType(nodeType)+" servers is too low",
					"The rollout runs %d of them at once, and the organization's quota is %d. Ask Scaleway to raise it, or %s.",
					needed, *limit.Limit, advice)}
			}
		}
	}
	return nil
}

// limitsType reports a quota on the servers of a type. Scaleway does not document the names, so this goes by their words.
func limitsType(quota, nodeType string) bool {
	var rest []string
	for _, word := range strings.FieldsFunc(strings.ToLower(quota), func(r rune) bool { return r == '_' || r == '-' }) {
		if !slices.Contains([]string{"cp", "instances", "servers", "type", "count"}, word) {
			rest = append(rest, word)
		}
	}
	return SameType(strings.Join(rest, "-"), nodeType)
}
