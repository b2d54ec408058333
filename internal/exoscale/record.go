package exoscale

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// These labels are a stored format: every later release must keep reading them. Package ownership lists their keys too.
const (
	untilPrefix     = ownership.UntilPrefix
	changingKey     = ownership.Prefix + "changing"
	drainingKey     = ownership.Prefix + "draining"
	minAvailableKey = ownership.Prefix + "min-available"
	// unknownDigest matches no machine.
	unknownDigest = "unknown"
	// maxPodsMarker follows a digest, as in "<digest>-pods150", when the members' limit on pods is not the pool's.
	// The limit is kept out of the digest because pools had one before this provider read it, and
	// the digests that were recorded for those pools must keep matching.
	maxPodsMarker = "-pods"
)

// record says which members were made from an earlier machine, which they do not
// show themselves. It takes one label for each such machine, however many members there are:
//
//	kubepool-until-<unix time> = <digest>
//
// covers the members created up to that time, on the cloud's clock, that no earlier
// label covers. Later ones have the pool's own machine.
//
// The label goes out in the same call as the new machine, together with
// kubepool-changing. While that is set, a later member may have been launched on
// either side of the change, and counts as outdated. A second call settles those.
type record struct {
	generations []generation
	changing    bool
	// draining says that a shrink has begun to cordon, so that a killed one shows in the next plan.
	draining bool
	// minAvailable is the value to restore once a rollout no longer needs a lower one.
	minAvailable *int
}

type generation struct {
	until  int64
	digest string
}

func recordFrom(labels map[string]string) record {
	r := record{changing: labels[changingKey] == "true", draining: labels[drainingKey] == "true"}
	r.minAvailable = ownership.Number(labels[minAvailableKey])
	for key, digest := range labels {
		if text, ours := strings.CutPrefix(key, untilPrefix); ours {
			if until, err := strconv.ParseInt(text, 10, 64); err == nil {
				r.generations = append(r.generations, generation{until, cmp.Or(digest, unknownDigest)})
			}
		}
	}
	slices.SortFunc(r.generations, func(a, b generation) int { return cmp.Compare(a.until, b.until) })
	return r
}

func (r record) labels() map[string]string {
	labels := map[string]string{}
	for _, g := range r.generations {
		labels[untilPrefix+strconv.FormatInt(g.until, 10)] = g.digest
	}
	if r.changing {
		labels[changingKey] = "true"
	}
	if r.draining {
		labels[drainingKey] = "true"
	}
	if r.minAvailable != nil {
		labels[minAvailableKey] = strconv.Itoa(*r.minAvailable)
	}
	return labels
}

// digestAt gives the digest of a member created at that time, or "" for the pool's own machine.
func (r record) digestAt(created int64) string {
	for _, g := range r.generations {
		if created <= g.until {
			return g.digest
		}
	}
	if r.changing {
		return unknownDigest
	}
	return ""
}

// next is afterChange for machines that are given as digests.
func (r record) next(created []int64, from, to string) record {
	next := record{changing: from != to}
	for _, at := range slices.Sorted(slices.Values(created)) {
		g := generation{at, cmp.Or(r.digestAt(at), from)}
		if last := len(next.generations) - 1; last >= 0 && next.generations[last].digest == g.digest {
			next.generations = next.generations[:last]
		}
		next.generations = append(next.generations, g)
	}
	if last := len(next.generations) - 1; last >= 0 && !next.changing && next.generations[last].digest == to {
		next.generations = next.generations[:last]
	}
	return next
}

// afterChange is the record to write with the machine `to`, on a pool that has `from` and members created at these times.
func (r record) afterChange(created []int64, from, to Machine) record {
	spelledOut := record{changing: r.changing}
	for _, g := range r.generations {
		spelledOut.generations = append(spelledOut.generations, generation{g.until, withMaxPods(g.digest, from)})
	}
	next := spelledOut.next(created, withMaxPods(from.digest(), from), withMaxPods(to.digest(), to))
	for i, g := range next.generations {
		next.generations[i].digest = strings.TrimSuffix(g.digest, maxPodsSuffix(to))
	}
	return next
}

func maxPodsSuffix(m Machine) string { return maxPodsMarker + strconv.FormatInt(m.maxPods(), 10) }

// withMaxPods completes a digest that names no limit on pods with that of the pool's machine.
func withMaxPods(digest string, pool Machine) string {
	if digest == unknownDigest || strings.Contains(digest, maxPodsMarker) {
		return digest
	}
	return digest + maxPodsSuffix(pool)
}
