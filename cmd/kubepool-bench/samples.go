package main

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// sample is one run of Terraform.
type sample struct {
	wall time.Duration
	// cpu is that of Terraform and of the providers that it started.
	cpu       time.Duration
	peakBytes int
	calls     core.Calls
	output    string
	// kubernetesRequests is 0 unless the row has a Kubernetes cluster.
	kubernetesRequests int
	// timeline is empty unless the run was watched.
	timeline timeline
}

// samples are repeats of one run. Their figures are medians.
type samples []sample

func (s samples) values(of func(sample) float64) []float64 {
	values := make([]float64, len(s))
	for i, one := range s {
		values[i] = of(one)
	}
	return values
}

func (s samples) median(of func(sample) float64) float64 { return median(s.values(of)) }
func (s samples) worst(of func(sample) float64) float64  { return slices.Max(s.values(of)) }

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func seconds(s sample) float64    { return s.wall.Seconds() }
func cpuSeconds(s sample) float64 { return s.cpu.Seconds() }
func requests(s sample) float64   { return float64(len(s.calls)) }
func writes(s sample) float64     { return float64(len(s.calls.Writes())) }
func mebibytes(s sample) float64  { return float64(s.peakBytes) / (1 << 20) }

func arrivals(calls core.Calls) []time.Time {
	var times []time.Time
	for _, call := range calls {
		times = append(times, call.Time)
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

func throttled(s sample) float64 {
	return float64(pick.Count(s.calls, func(call core.Call) bool { return call.Status == http.StatusTooManyRequests }))
}

// pollsPerSecond is the median rate of requests over the longest wait between two writes.
func pollsPerSecond(s sample) float64 {
	var from, to time.Time
	written := arrivals(s.calls.Writes())
	for i := 1; i < len(written); i++ {
		if written[i].Sub(written[i-1]) > to.Sub(from) {
			from, to = written[i-1], written[i]
		}
	}
	counts := make([]float64, to.Sub(from)/time.Second)
	for _, call := range s.calls {
		if second := int(call.Time.Sub(from) / time.Second); call.Time.After(from) && second < len(counts) {
			counts[second]++
		}
	}
	return median(counts)
}

// noticeDelays gives, for each object that entered a state, the seconds until the next request for
// that object. Polls are lists, so such a request shows that the provider has seen the change.
func (s sample) noticeDelays(kind core.Kind, from, to string) []float64 {
	var delays []float64
	for _, change := range s.timeline {
		if change.kind != kind || change.from != from || change.to != to {
			continue
		}
		next := slices.IndexFunc(s.calls, func(c core.Call) bool { return c.Time.After(change.at) && strings.Contains(c.Path, change.id) })
		if next >= 0 {
			delays = append(delays, s.calls[next].Time.Sub(change.at).Seconds())
		}
	}
	return delays
}
