package exoscale

import (
	"context"
	"errors"
	"regexp"
	"slices"

	v3 "github.com/exoscale/egoscale/v3"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// maxZoneLength keeps "<environment>-<zone>" within the 63 characters of one part of a host name.
const maxZoneLength = 31

var zonePattern = regexp.MustCompile(`^[a-z]+(-[a-z0-9]+)+$`)

// CheckZone explains a malformed zone. Exoscale adds zones, so only the shape is checked.
// A zone becomes part of a host name, and this shape cannot lead out of exoscale.com.
func CheckZone(zone string) error {
	if len(zone) > maxZoneLength || !zonePattern.MatchString(zone) {
		return errors.New("a zone is written like ch-gva-2 or ch-dk-2")
	}
	return nil
}

// CheckZoneExists finds a zone that Exoscale does not have. Only a zone that is newer than the SDK costs
// a request, which goes to the default zone because a mistyped one has no host.
func (c *Client) CheckZoneExists(ctx context.Context, zone string) ([]problem.Problem, error) {
	if _, known := v3.ZoneEndpoints[v3.ZoneName(zone)]; known {
		return nil, nil
	}
	answer, err := c.in(DefaultZone).ListZones(ctx)
	if err != nil {
		return nil, cloudapi.Wrap("list the zones", err)
	}
	var names []string
	for _, listed := range answer.Zones {
		names = append(names, string(listed.Name))
	}
	if slices.Contains(names, zone) {
		return nil, nil
	}
	slices.Sort(names)
	return []problem.Problem{problem.Errorf("zone", "Unknown zone", "Exoscale has no zone %s. Choose one of %q.", zone, names)}, nil
}
