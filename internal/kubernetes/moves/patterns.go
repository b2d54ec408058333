package moves

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

var patternShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[a-z0-9*-]{1,63}/[a-z0-9*.-]{1,253}$`) // large, so compiled only if needed
})

// CheckPattern explains a bad entry of rollout.ignore_workloads.
func CheckPattern(pattern string) error {
	if !patternShape().MatchString(pattern) {
		return fmt.Errorf(`%.80q is not a pattern; write a workload's namespace/name in lower case, with * for any text, like "storage/collector-*"`, pattern)
	}
	return nil
}

// patternOf returns the pattern that matches just a pod's workload, or the pod itself if it has no controller.
func patternOf(pod *workloads.Pod) string {
	if pod.Bare() {
		return pod.String()
	}
	return pod.Namespace + "/" + pod.Workload.Name
}

// Ignores reports a pod that is evicted with no check and no wait.
func (r Rules) Ignores(pod *workloads.Pod) bool { return r.ignoresName(patternOf(pod)) }

func (r Rules) ignoresName(name string) bool {
	return slices.ContainsFunc(r.Policy.IgnoreWorkloads, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // CheckPattern allows no malformed one
		return matches
	})
}
