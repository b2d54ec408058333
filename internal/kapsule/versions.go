package kapsule

import (
	"context"
	"fmt"
	"strings"
	"time"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// forcedUpgradeNotice is how long before a version's forced upgrade the plan starts to warn.
const forcedUpgradeNotice = 60 * 24 * time.Hour

// SameVersion reports whether a configured version, such as 1.35 or 1.35.3, names the actual one.
func SameVersion(configured, actual string) bool {
	return configured == actual || strings.HasPrefix(actual, configured+".")
}

// OlderVersion reports whether a configured version lies before the actual one. Kapsule never downgrades.
func OlderVersion(configured, actual string) bool {
	first, errFirst := version.ParseGeneric(configured)
	second, errSecond := version.ParseGeneric(actual)
	return errFirst == nil && errSecond == nil && !SameVersion(configured, actual) && first.LessThan(second)
}

// SameMinorVersion reports whether two versions differ at most in their patch number.
func SameMinorVersion(a, b string) bool {
	first, errFirst := version.ParseGeneric(a)
	second, errSecond := version.ParseGeneric(b)
	return errFirst == nil && errSecond == nil && first.Major() == second.Major() && first.Minor() == second.Minor()
}

func (s *Service) listVersions(ctx context.Context, region scw.Region) ([]*k8s.Version, error) {
	operation := "list the Kubernetes versions of " + string(region)
	got, err := scaleway.Call(ctx, operation, s.api.ListVersions, &k8s.ListVersionsRequest{Region: region})
	if err != nil {
		return nil, err
	}
	return got.Versions, nil
}

// WarnOfVersion returns a warning if a pool's Kubernetes version is deprecated or close to its forced upgrade.
// It is only advice, so a failed read returns none.
func (s *Service) WarnOfVersion(ctx context.Context, region scw.Region, poolName, running string) []problem.Problem {
	versions, err := s.versions.Get(ctx, region)
	if err != nil {
		return nil
	}
	advice := versionAdvice(versions, running, time.Now())
	if advice == "" {
		return nil
	}
	return []problem.Problem{problem.Warnf("version", fmt.Sprintf("Kubernetes %s of pool %q needs an upgrade", running, poolName),
		"%s Upgrade the cluster and then this pool, at a time that suits you.", advice)}
}

func versionAdvice(versions []*k8s.Version, running string, now time.Time) string {
	// Scaleway lists only the newest patch of each minor version, and its dates hold for the whole minor version.
	listed := pick.First(versions, func(v *k8s.Version) bool { return SameMinorVersion(running, v.Name) })
	if listed == nil {
		newer := pick.Count(versions, func(v *k8s.Version) bool { return OlderVersion(running, v.Name) })
		if newer > 0 && newer == len(versions) {
			return "Scaleway no longer offers this version, and upgrades such clusters by force when its support ends."
		}
		return ""
	}
	deprecated, end := pick.Value(listed.DeprecatedAt), pick.Value(listed.EndOfLifeAt)
	var facts []string
	if !deprecated.IsZero() && !now.Before(deprecated) {
		facts = append(facts, fmt.Sprintf("This version has been deprecated since %s.", deprecated.Format(time.DateOnly)))
	}
	if !end.IsZero() && (len(facts) > 0 || end.Sub(now) <= forcedUpgradeNotice) {
		facts = append(facts, fmt.Sprintf("From %s, Scaleway upgrades the cluster by force, which replaces the nodes with no rollout.",
			end.Format(time.DateOnly)))
	}
	return strings.Join(facts, " ")
}
